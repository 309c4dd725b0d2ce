// The phases over time: a lane for each, with a ring at the interval that stands for it.

sections.push({
  key: "phases",
  title: "Phases",
  draw(phases, view) {
    if (!phases) return note("No process runs a million instructions here, which is too few for phases.");
    const { process, interval, options, edges, labels, points } = phases;
    const time = process == null ? Time.of(view) : new Time({ edges, hottest: labels.map(() => []) });
    const lane = ({ cluster, weight, interval: chosen }) => {
      const { area } = time.steps(labels.map((label) => (label === cluster ? 1 : null)), edges, 0, 1);
      const left = cssShare(time.fraction((edges[chosen] + edges[chosen + 1]) / 2));
      const label = html("div.label", {}, `Phase ${cluster} `, html("span.faint", {}, percent(weight, 1)));
      const shape = svg("path", { d: area, style: { "--colour": colour(cluster % COLOURS) } });
      return { element: html("div.track.phase", {}, label, time.plot(20, [shape], html("span.ring", { style: { left } }))) };
    };
    const describe = (_, start, end) => [["Phase", `${labels[edges.findIndex((edge) => edge > (start + end) / 2) - 1]}`]];
    return [
      note(process != null && `Of process ${process}, which ran the most, by its own positions. `,
        `Intervals of ${brief(interval)} instructions that run the same code are one phase, and a ring marks the most typical. To cut such regions out: `,
        html("code", {}, `pinball simpoint FILE ${options} --regions -o DIR`)),
      time.chart("Phases", [{ describe }, ...points.map(lane)]),
    ];
  },
});
