// The flame graph, with callers above what they call. Row 0 of its columns is the whole run.

class Flame {
  static ROW_HEIGHT = 20;
  static NARROWEST_FRAME = 1;
  static NARROWEST_LABEL = 28;

  constructor(data, view) {
    this.data = data;
    this.event = view.event;
    this.cost = data.inclusive[view.event];
    this.state = view.flame ??= { root: 0, query: "" };
    while (this.state.root > 0 && !this.cost[this.state.root]) this.state.root = data.parent[this.state.root];
    this.chosen = this.state.root;
    this.children = data.parent.map(() => []);
    data.parent.forEach((parent, node) => this.children[parent]?.push(node));
    this.images = this.rankImages();
    this.frames = new Map();

    const nodeOf = (event) => (event.target.dataset.node ? Number(event.target.dataset.node) : null);
    this.graph = html("div.flame", {
      tabindex: 0,
      role: "application",
      "aria-label": "Flame graph. Arrow keys move, Enter zooms in, Escape zooms out.",
      onclick: (event) => nodeOf(event) !== null && this.zoom(nodeOf(event)),
      onpointermove: (event) =>
        nodeOf(event) === null ? tooltip.hide() : tooltip.show(event.clientX, event.clientY, this.describe(nodeOf(event))),
      onpointerleave: () => tooltip.hide(),
      onblur: () => tooltip.hide(),
      onkeydown: (event) => this.press(event),
    });
    this.search = html("input", {
      type: "search",
      placeholder: "Search functions",
      "aria-label": "Search functions",
      value: this.state.query,
      oninput: () => this.find(this.search.value),
    });
    this.reset = html("button", { onclick: () => { this.zoom(0); this.graph.focus({ preventScroll: true }); } }, "Reset zoom");
    this.found = html("span.faint", { role: "status" });
  }

  functionOf(node) {
    return this.data.functions[this.data.function[node]];
  }

  rankImages() {
    const weights = new Map();
    this.data.exclusive[INSTRUCTIONS].forEach((weight, node) => {
      const { image } = this.functionOf(node);
      if (image) weights.set(image, (weights.get(image) ?? 0) + weight);
    });
    return [...weights.keys()].sort((a, b) => weights.get(b) - weights.get(a)).slice(0, COLOURS);
  }

  legend() {
    return legend(this.images.map((image, rank) => [swatch(colour(rank)), baseName(image)]));
  }

  // A query in double quotes must be the whole name.
  matches(node) {
    const { query } = this.state;
    const { name } = this.functionOf(node);
    return node > 0 && query !== "" && (query === `"${name}"` || name.toLowerCase().includes(query.toLowerCase()));
  }

  find(query) {
    this.state.query = this.search.value = query;
    let total = 0;
    const isCovered = [];
    this.data.parent.forEach((parent, node) => {
      isCovered[node] = isCovered[parent] || this.matches(node);
      if (isCovered[node] && !isCovered[parent]) total += this.cost[node];
    });
    fill(this.found, query && (total ? `${percent(total, this.cost[0])} is in matching frames` : "No frame matches"));
    for (const [node, frame] of this.frames) frame.classList.toggle("match", this.matches(node));
  }

  zoom(node) {
    this.state.root = this.chosen = node;
    tooltip.hide();
    this.draw();
    this.frames.get(node).scrollIntoView({ block: "nearest" });
  }

  addFrame(node, depth, left, width, pixels) {
    const { name, image } = this.functionOf(node);
    const style = {
      top: `${depth * Flame.ROW_HEIGHT}px`,
      left: cssShare(left),
      width: cssShare(width),
      "--colour": colour(this.images.indexOf(image)),
    };
    const frame = html("div.frame", { style, "data-node": node }, pixels >= Flame.NARROWEST_LABEL && name);
    this.frames.set(node, frame);
    return frame;
  }

  draw() {
    const { root } = this.state;
    const pixels = this.graph.clientWidth || Math.min(innerWidth, 1320);
    const outer = [];
    for (let node = this.data.parent[root]; node >= 0; node = this.data.parent[node]) outer.unshift(node);
    this.frames.clear();
    outer.forEach((node, depth) => this.addFrame(node, depth, 0, 1, pixels).classList.add("outer"));
    let rows = 0;
    const place = (node, depth, left) => {
      const width = node === root ? 1 : this.cost[node] / this.cost[root];
      if (!(width * pixels >= Flame.NARROWEST_FRAME)) return;
      this.addFrame(node, depth, left, width, width * pixels);
      rows = Math.max(rows, depth + 1);
      for (const child of this.children[node].sort((a, b) => this.cost[b] - this.cost[a] || a - b)) {
        place(child, depth + 1, left);
        left += this.cost[child] / this.cost[root];
      }
    };
    place(root, outer.length, 0);
    fill(this.graph, [...this.frames.values()]).style.height = `${rows * Flame.ROW_HEIGHT}px`;
    if (!this.frames.has(this.chosen)) this.chosen = root;
    this.frames.get(this.chosen).classList.add("chosen");
    this.reset.disabled = root === 0;
    this.find(this.state.query);
  }

  describe(node) {
    const { name, image } = this.functionOf(node);
    const amount = (value, total) => `${whole(value)} (${percent(value, total)})`;
    const self = this.data.exclusive[this.event][node];
    const unseen = this.cost[node] - self - sum(this.children[node].map((child) => this.cost[child]));
    const others = Object.entries(this.data.inclusive).filter(([event]) => event !== this.event);
    return [
      html("div.name", {}, html("strong", {}, name)),
      html("div.faint", {}, image),
      pairs([
        [eventPhrase(this.event), amount(this.cost[node], this.cost[0])],
        ["In itself", amount(self, this.cost[0])],
        unseen > 0 && ["In calls too small to keep", amount(unseen, this.cost[0])],
        this.data.calls[node] > 0 && ["Calls", whole(this.data.calls[node])],
      ].filter(Boolean)),
      pairs(others.map(([event, costs]) => [eventPhrase(event), amount(costs[node], costs[0])])),
    ];
  }

  press(event) {
    const parent = this.data.parent[this.chosen];
    const drawn = (nodes) => (nodes ?? []).filter((node) => this.frames.has(node));
    const siblings = drawn(this.children[parent]);
    const moves = {
      ArrowUp: parent,
      ArrowDown: drawn(this.children[this.chosen])[0],
      ArrowLeft: siblings[siblings.indexOf(this.chosen) - 1],
      ArrowRight: siblings[siblings.indexOf(this.chosen) + 1],
    };
    const zooms = { Enter: this.chosen, " ": this.chosen, Escape: 0 };
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key in zooms) this.zoom(zooms[event.key]);
    else if (event.key in moves) this.choose(moves[event.key]);
    else return;
    event.preventDefault();
  }

  choose(node) {
    if (!this.frames.has(node)) return;
    this.frames.get(this.chosen).classList.remove("chosen");
    this.chosen = node;
    const frame = this.frames.get(node);
    frame.classList.add("chosen");
    frame.scrollIntoView({ block: "nearest" });
    const box = frame.getBoundingClientRect();
    tooltip.show(box.left, box.bottom, this.describe(node));
  }
}

sections.push({
  key: "flame",
  title: "Flame graph",
  byEvent: true,
  draw(data, view) {
    const flame = new Flame(data, view);
    flame.draw();
    view.onResize = () => flame.draw();
    view.findInFlame = (name) => {
      flame.zoom(0);
      flame.find(`"${name}"`);
      flame.search.focus({ preventScroll: true });
      document.getElementById("flame").scrollIntoView();
    };
    return [
      note(eventPhrase(view.event), " on each call path, with callers above what they call. ",
        "Click a frame to zoom, or use the arrow keys, Enter and Escape."),
      html("div.toolbar", {}, flame.search, flame.reset, flame.found),
      html("div.flame-window", {}, flame.graph),
      flame.legend(),
    ];
  },
});
