// What the sections share. All text goes into the page as text nodes, and the page's policy refuses
// anything else, so no name from the program can become markup.

const report = JSON.parse(document.getElementById("report").textContent);
const INSTRUCTIONS = "PAPI_TOT_INS";
const COLOURS = 7;

// Each is {key, title, draw}. `draw(data, view)` gets what the run has under `key`, and returns
// elements. With `byEvent`, it is drawn again when another event is chosen. With `ownHeading`, the
// title is only for the table of contents.
const sections = [];

function configure(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") {
      for (const [key, setting] of Object.entries(value)) element.style.setProperty(key, setting);
    } else if (name.startsWith("on")) {
      element.addEventListener(name.slice(2), value);
    } else if (value != null && value !== false) {
      element.setAttribute(name, value);
    }
  }
  return fill(element, children);
}

function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) if (child || child === 0) element.append(child);
  return element;
}

// As in html("td.number.faint", {title: "..."}, "text", child).
function html(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  return configure(document.createElement(tag), { class: classes.join(" ") || null, ...attributes }, children);
}

function svg(tag, attributes, ...children) {
  const namespace = document.getElementById("logo").namespaceURI;
  return configure(document.createElementNS(namespace, tag), attributes, children);
}

const sum = (values) => values.reduce((total, value) => total + value, 0);
const clamp = (value, least, most) => Math.max(least, Math.min(most, value));
const baseName = (path) => (path ?? "").split("/").pop();
const colour = (number) => (number >= 0 && number < COLOURS ? `var(--c${number})` : "var(--rest)");
const cssShare = (fraction) => `${(100 * fraction).toFixed(3)}%`;

const WHOLE = new Intl.NumberFormat("en-US");
const THREE_DIGITS = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });
const whole = (value) => WHOLE.format(value);
const counted = (number, one, many = `${one}s`) => `${whole(number)} ${number === 1 ? one : many}`;

function brief(value, unit = "") {
  if (value == null) return "n/a";
  if (unit === "%") return percent(value, 100);
  const step = clamp(Math.floor(Math.log10(Math.abs(value) * 1.0005) / 3), 0, 5);
  const suffix = ["", "k", "M", "G", "T", "P"][step];
  const digits = THREE_DIGITS.format(value / 1000 ** step);
  const isSymbol = /^[A-Z][a-z]?(\/s)?$/.test(unit);
  return isSymbol ? `${digits} ${suffix}${unit}` : `${digits}${suffix} ${unit}`.trim();
}

function percent(part, total) {
  if (!total) return "n/a";
  const value = (100 * part) / total;
  return value > 0 && value < 0.005 ? "<0.01%" : `${value.toFixed(value && value < 1 ? 2 : 1)}%`;
}

const kindBadge = (kind) => html(`span.kind.${kind}`, {}, kind);
const note = (...children) => html("p.note", {}, children);
const swatch = (paint) => html("span.swatch", { style: { "--colour": paint } });
const legend = (items) => html("div.legend", {}, items.map((item) => html("span.clip", {}, item)));
const eventPhrase = (name) => [report.events[name].label, " ", kindBadge(report.events[name].kind)];

function pairs(rows) {
  const cells = rows.map(([name, value]) => [html("dt.clip", {}, name), html("dd", {}, value)]);
  return rows.length > 0 && html("dl.pairs", {}, cells);
}

function shareBar(part, total) {
  return html("span.share", { style: { "--share": cssShare(total ? part / total : 0) } }, percent(part, total));
}

const tooltip = {
  element: document.getElementById("tooltip"),
  show(x, y, ...children) {
    const gap = 14;
    const box = fill(this.element, children);
    box.hidden = false;
    const { width, height } = box.getBoundingClientRect();
    const place = (at, size, room) => Math.max(4, at + gap + size < room ? at + gap : at - gap - size);
    box.style.left = `${place(x, width, document.documentElement.clientWidth)}px`;
    box.style.top = `${place(y, height, innerHeight)}px`;
  },
  hide() {
    this.element.hidden = true;
  },
};

// A column is {title, value, show, style}: `value(row)` is sorted by, `show(row)` is drawn, and
// `style` has the classes of its cells. Rows start in descending order of the column `sortedBy`.
function table(columns, rows, { sortedBy, first = 15 } = {}) {
  const body = html("tbody");
  const headings = columns.map((column) =>
    html(`th.${column.style}`, { scope: "col", title: column.help },
      html("button.link", { onclick: () => sort(column) }, column.title)));
  const more = html("button.more", { onclick: () => { showsAll = !showsAll; draw(); } });
  let ordered = rows;
  let showsAll = false;

  function cell(column, row) {
    const value = column.value(row);
    const isText = typeof value === "string";
    const content = column.show ? column.show(row) : isText ? value : value == null ? "n/a" : whole(value);
    return html(`td.${column.style}`, { title: isText && value }, content);
  }

  function draw() {
    const shown = showsAll ? ordered : ordered.slice(0, first);
    fill(body, shown.map((row) => html("tr", {}, columns.map((column) => cell(column, row)))));
    fill(more, showsAll ? "Show fewer" : `Show ${whole(rows.length - first)} more`);
  }

  function sort(column) {
    const heading = headings[columns.indexOf(column)];
    const usual = column.style.startsWith("number") ? "descending" : "ascending";
    const opposite = usual === "ascending" ? "descending" : "ascending";
    const order = heading.getAttribute("aria-sort") === usual ? opposite : usual;
    for (const each of headings) each.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", order);
    const compare = (a, b) => (a < b ? -1 : a > b ? 1 : 0) * (order === "ascending" ? 1 : -1);
    ordered = [...rows].sort((a, b) => compare(column.value(a), column.value(b)));
    draw();
  }

  if (sortedBy == null) draw();
  else sort(columns[sortedBy]);
  return [
    html("div.scroller", {}, html("table", {}, html("thead", {}, html("tr", {}, headings)), body)),
    rows.length > first && more,
  ];
}

// The columns for a cost: its share of `total` as a bar, and the count.
function costColumns(title, value, total) {
  return [
    { title, value, style: "number", show: (row) => shareBar(value(row), total) },
    { title: "Count", value, style: "number.optional" },
  ];
}

const imageColumn = {
  title: "Image",
  value: (row) => row.image ?? "",
  show: (row) => baseName(row.image),
  style: "text.faint.optional",
};

// A function's name, which leads to its frames in the flame graph.
function functionLink(name, view) {
  const onclick = () => view.findInFlame?.(name);
  return html("button.link.name.clip", { onclick }, name);
}
