// What ran, how it ended, and the headline figures.

function facts(summary) {
  const { exit_status: status, signal, window: part } = summary;
  const ending = signal ? `Killed by ${signal}` : status == null ? "Did not end" : `Exit status ${status}`;
  return [
    "exit_status" in summary && html(status === 0 ? "span.good" : "span.bad", {}, ending),
    html("span", {}, `${counted(summary.processes, "process", "processes")}, ${counted(summary.threads, "thread")}`),
    summary.recorded && html("span", {}, `Recorded ${summary.recorded} for ${summary.cpu}`),
    part && html("strong", {}, `Only ${part}`),
  ];
}

function tile({ label, value, unit, kind, expression }) {
  const exactly = Number.isInteger(value) ? `${whole(value)}: ` : "";
  return html("div.tile", { title: exactly + expression },
    html("div.faint.clip", {}, label),
    html("span.value", {}, brief(value, unit)), " ", kindBadge(kind));
}

function geometry(model) {
  const bytes = (size) => {
    const step = [3, 2, 1, 0].find((power) => size % 1024 ** power === 0);
    return `${whole(size / 1024 ** step)} ${["bytes", "KiB", "MiB", "GiB"][step]}`;
  };
  const cache = ([size, ways]) => `${bytes(size)}, ${counted(ways, "way")}`;
  const tlb = ([entries, ways]) => `${counted(entries, "entry", "entries")}, ${counted(ways, "way")}`;
  return pairs([
    ["L1 instruction cache", cache(model.l1i)],
    ["L1 data cache", cache(model.l1d)],
    ["L2 cache", cache(model.l2)],
    ["L3 cache", cache(model.l3)],
    ["Line and page", `${bytes(model.line_size)}, ${bytes(model.page_size)}`],
    ["Instruction TLB", tlb(model.itlb)],
    ["Data TLB", tlb(model.dtlb)],
    ["Second TLB", tlb(model.stlb)],
    ["Branch counters, history", `${whole(model.branch_counters)}, ${model.branch_history}`],
    ["Branch targets, return stack", `${whole(model.branch_targets)}, ${model.return_stack}`],
    ["Cycles for a miss of L1, L2, L3", `${model.l1_miss_cycles}, ${model.l2_miss_cycles}, ${model.l3_miss_cycles}`],
    ["Cycles for a TLB miss, a walk", `${model.tlb_miss_cycles}, ${model.page_walk_cycles}`],
    ["Cycles for a misprediction", model.mispredict_cycles],
  ]);
}

function allCounters(totals) {
  const rows = Object.keys(totals);
  return table([
    { title: "Event", value: (name) => name, style: "text.name" },
    { title: "Meaning", value: (name) => report.events[name].description, style: "text.wide.optional" },
    { title: "Count", value: (name) => totals[name], style: "number" },
    { title: "Kind", value: (name) => report.events[name].kind, show: (name) => kindBadge(report.events[name].kind), style: "number" },
  ], rows, { first: rows.length });
}

sections.push({
  key: "summary",
  title: "Summary",
  ownHeading: true,
  draw: (summary, view) => [
    html("h1", {}, summary.command ?? `${report.runs.length} pinballs, added up`),
    html("div.facts", {}, facts(summary), view.run.file && html("span", {}, view.run.file)),
    summary.warnings.map((text) => html("p.warning", {}, text)),
    html("div.tiles", {}, summary.figures.map(tile)),
    html("details", {}, html("summary", {}, "All counters"), allCounters(summary.totals)),
    html("details", {}, html("summary", {}, "The modelled processor"), geometry(report.model)),
    note(kindBadge("exact"), " is counted in the replay. ",
      kindBadge("modelled"), " comes from a simple model of a processor, not from hardware. ",
      kindBadge("measured"), " was read from the machine while it recorded."),
  ],
});
