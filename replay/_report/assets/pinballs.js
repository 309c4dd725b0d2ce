// Several pinballs side by side.

sections.push({
  key: "pinballs",
  title: "Pinballs",
  byEvent: true,
  draw({ imbalance }, view) {
    const cost = (run) => run.summary.totals[view.event];
    const link = (run) => html("button.link.name.clip", { onclick: () => view.showRun(run) }, run.file);
    const ratio = imbalance[view.event];
    return [
      note(eventPhrase(view.event), " of each.", ratio == null ? "" : ` The largest is ${ratio.toFixed(2)} times the mean.`,
        " Choose a pinball for its threads, counters, sensors, lines and data."),
      table([
        { title: "Pinball", value: (run) => run.file, show: link, style: "text" },
        { title: "Command", value: (run) => run.summary.command, style: "text.wide.name.optional" },
        { title: "Status", value: (run) => run.summary.exit_status, style: "number" },
        { title: "Threads", value: (run) => run.summary.threads, style: "number.optional" },
        ...costColumns("Share", cost, view.run.summary.totals[view.event]),
      ], report.runs, { first: 16 }),
    ];
  },
});
