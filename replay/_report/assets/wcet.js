// The worst-case bounds of functions. The plots come laid out, as shapes.

function wcetShape([kind, paint, points, text, anchor]) {
  const style = { class: `is-${kind} paint-${paint}` };
  if (kind === "text") return svg("text", { ...style, x: points[0][0], y: points[0][1], "text-anchor": anchor }, text);
  const path = kind === "dots" ? points.map((point) => `M${point}h0`).join("") : `M${points.join(" ")}`;
  return svg("path", { ...style, d: path });
}

function wcetTable(headings, rows, styles) {
  const cells = (tag, row) => html("tr", {}, row.map((cell, column) => html(`${tag}.${styles[column]}`, {}, cell)));
  return html("div.scroller", {}, html("table", {}, html("thead", {}, cells("th", headings)), html("tbody", {}, rows.map((row) => cells("td", row)))));
}

function wcetOf(each) {
  const heading = html("h3.name", {}, each.name);
  if (each.missing) return [heading, note(each.missing)];
  const outcome = (passed) => (passed == null ? "not made" : html(passed ? "span.good" : "span.bad", {}, passed ? "ok" : "failed"));
  const checks = Object.entries(each.tests);
  const advice = new Set(checks.map(([, check]) => check.advice).filter(Boolean));
  const plot = (shapes) => svg("svg", {
    viewBox: `0 0 ${each.size.join(" ")}`, role: "img", "aria-label": shapes.find((shape) => shape[1] === "text")[3],
  }, shapes.map(wcetShape));
  return [
    heading,
    html("div.facts", {}, html(each.trustworthy ? "span.good" : "span.bad", {}, each.verdict), html("span", {}, each.overview), kindBadge(each.kind)),
    [...advice].map((text) => html("p.warning", {}, text)),
    html("div.plots", {}, each.charts.map(plot)),
    html("div.halves", {},
      wcetTable(["Check", "", "Finding"], checks.map(([name, check]) => [name.replaceAll("_", " "), outcome(check.passed), check.finding]), ["short", "short", "long"]),
      html("div", {},
        wcetTable(each.headings, each.rows, ["number", "number", "number", "faint"]),
        note(each.curve ?? "No curve, so only what was observed."),
        note(each.where, each.commands.map((command) => html("code.command", {}, command))),
        each.notes.map((text) => note(text)))),
  ];
}

sections.push({ key: "wcet", title: "Worst cases", draw: (functions) => functions.map(wcetOf) });
