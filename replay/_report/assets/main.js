// Lays out the sections of the chosen run, and draws them again when a choice changes.

const runs = report.merged ? [report.merged, ...report.runs] : report.runs;
const drawn = new Map();
let view = { event: INSTRUCTIONS };

function drawSection(section) {
  const heading = !section.ownHeading && html("h2", {}, section.title);
  fill(drawn.get(section), heading, section.draw(view.run[section.key], view));
}

function showRun(run) {
  view = { run, event: view.event, showRun: choose };
  tooltip.hide();
  drawn.clear();
  for (const section of sections.filter(({ key }) => key in run)) {
    drawn.set(section, html("section", { id: section.key, "aria-label": section.title }));
  }
  fill(document.getElementById("main"), [...drawn.values()]);
  const links = [...drawn.keys()].map(({ key, title }) => html("a", { href: `#${key}` }, title));
  fill(document.getElementById("contents"), links);
  for (const section of drawn.keys()) drawSection(section);
}

function showEvent(name) {
  view.event = name;
  for (const section of drawn.keys()) if (section.byEvent) drawSection(section);
}

function choose(run) {
  runChoice.value = runs.indexOf(run);
  runChoice.focus();
  showRun(run);
}

const runChoice = html("select", { id: "run", onchange: () => showRun(runs[runChoice.value]) },
  runs.map((run, value) => html("option", { value }, run.file ?? `All ${report.runs.length} pinballs`)));
const eventChoice = html("select", { id: "event", onchange: () => showEvent(eventChoice.value) },
  Object.entries(report.events)
    .filter(([name]) => name in runs[0].flame.inclusive)
    .map(([value, { label, kind }]) => html("option", { value }, `${label} (${kind})`)));

fill(document.getElementById("choices"),
  report.merged && html("label", {}, "Pinball", runChoice),
  html("label", {}, "Event", eventChoice));
addEventListener("keydown", (event) => event.key === "Escape" && tooltip.hide());
addEventListener("resize", () => view.onResize?.());
showRun(runs[0]);
