// Who ran when.

const MARK_NAMES = { start: "process starts", exec: "exec", end: "process ends", signal: "signal" };

function laneTrack(lane, time, paint) {
  const shades = 4;
  const paths = Array(shades).fill("");
  for (const [start, end, ran] of lane.spans) {
    paths[Math.ceil((shades * ran) / (end - start)) - 1] += `M${time.x(start)} 32H${time.x(end)}V96H${time.x(start)}Z`;
  }
  const shapes = [
    svg("path", { class: "life", d: `M${time.x(lane.start)} 58H${time.x(lane.end)}V70H${time.x(lane.start)}Z` }),
    paths.map((d, shade) => d && svg("path", { class: "busy", d, opacity: (shade + 1) / shades, style: { "--colour": paint } })),
  ];
  const marks = lane.marks.map(({ at, kind }) => html(`span.mark.is-${kind}`, { style: { left: cssShare(time.fraction(at)) } }));
  const share = percent(lane.instructions, time.end - time.start);
  return {
    element: html("div.track.lane", {},
      html("div.label", { title: lane.command }, html("span.clip", {}, lane.label), html("span.faint", {}, share)),
      time.plot(22, shapes, marks)),
    describe(_, from, to) {
      const ran = sum(lane.spans.map(([start, end, count]) =>
        (Math.max(0, Math.min(end, to) - Math.max(start, from)) * count) / (end - start)));
      const here = lane.marks.filter(({ at }) => at >= from && (at < to || to === time.end));
      return [
        ...(ran > 0 ? [[[swatch(paint), lane.label], `about ${Math.max(1, Math.round((100 * ran) / (to - from)))}%`]] : []),
        ...here.map(({ kind, text, count }) =>
          [[html(`span.mark-key.is-${kind}`), text], count > 1 ? `and ${whole(count - 1)} more` : ""]),
      ];
    },
  };
}

sections.push({
  key: "threads",
  title: "Threads",
  draw(lanes, view) {
    const time = Time.of(view);
    const owner = (lane) => lane.pid ?? lane.label;
    const owners = [...new Set(lanes.map(owner))];
    const paint = (lane) => colour((owners.indexOf(owner(lane)) + 1) % COLOURS);
    const kinds = Object.keys(MARK_NAMES).filter((kind) => lanes.some((lane) => lane.marks.some((mark) => mark.kind === kind)));
    return [
      note("Who ran when ", kindBadge("exact"), " under the recorder, which runs one thread at a time. ",
        "A paler bar stands for turns too short to draw. Point at a chart to see what was running."),
      time.chart("Threads", lanes.map((lane) => laneTrack(lane, time, paint(lane)))),
      legend(kinds.map((kind) => [html(`span.mark-key.is-${kind}`), MARK_NAMES[kind]])),
    ];
  },
});
