// Charts over time. All share one axis, which counts the instructions of the run in the order in
// which they ran, and one cursor, which says what the program was doing in an interval.

const PLOT_WIDTH = 1000;

const colourKey = (series) => legend(series.map(({ label }, rank) => [swatch(colour(rank)), label]));

class Time {
  static of(view) {
    return (view.time ??= new Time(view.run.intervals));
  }

  constructor(intervals) {
    this.intervals = intervals;
    this.edges = intervals.edges;
    this.start = this.edges[0];
    this.end = this.edges.at(-1);
    this.cursors = [];
    this.chosen = 0;
  }

  fraction(at) {
    return (at - this.start) / (this.end - this.start || 1);
  }

  x(at) {
    return (PLOT_WIDTH * this.fraction(at)).toFixed(2);
  }

  axis() {
    const length = this.end - this.start;
    const power = 10 ** Math.floor(Math.log10(Math.max(length / 10, 1)));
    const step = [1, 2, 5, 10].map((factor) => factor * power).find((size) => length / size <= 10);
    const label = (at) => (step * 500 < this.end ? whole(at) : brief(at));
    const ticks = [];
    for (let at = Math.ceil(this.start / step) * step; this.fraction(at) < 0.95; at += step) {
      ticks.push(html("span", { style: { left: cssShare(this.fraction(at)) } }, label(at)));
    }
    return html("div.track", {}, html("div.label.faint", {}, "Instructions so far"), html("div.axis", {}, ticks));
  }

  // `tracks` are {element, describe}; `describe(interval, start, end)` gives rows for the tooltip.
  chart(title, tracks) {
    if (this.end === this.start) return note("No instruction ran.");
    const cursor = html("div.cursor", { hidden: true });
    const overlay = html("div.overlay", {}, cursor);
    const last = this.edges.length - 2;
    const point = (event) => {
      const box = overlay.getBoundingClientRect();
      if (event.clientX < box.left) return this.hide();
      const at = this.start + ((event.clientX - box.left) / box.width) * (this.end - this.start);
      const after = this.edges.findIndex((edge) => edge > at);
      this.moveTo(after < 0 ? last : after - 1);
      tooltip.show(event.clientX, event.clientY, this.describe(tracks));
    };
    const press = (event) => {
      const stride = event.shiftKey ? 10 : 1;
      const to = { ArrowLeft: this.chosen - stride, ArrowRight: this.chosen + stride, Home: 0, End: last }[event.key];
      if (to === undefined || event.altKey) return;
      event.preventDefault();
      this.moveTo(clamp(to, 0, last));
      const box = cursor.getBoundingClientRect();
      tooltip.show(box.right, Math.max(box.top, 50), this.describe(tracks));
    };
    this.cursors.push(cursor);
    return html("div.chart", {
      tabindex: 0,
      role: "application",
      "aria-label": `${title}. Arrow keys move through time.`,
      onpointermove: point,
      onpointerdown: point,
      onpointerleave: () => this.hide(),
      onblur: () => this.hide(),
      onkeydown: press,
    }, tracks.map(({ element }) => element), this.axis(), overlay);
  }

  moveTo(interval) {
    this.chosen = interval;
    const [left, right] = this.edges.slice(interval, interval + 2).map((at) => this.fraction(at));
    for (const cursor of this.cursors) {
      Object.assign(cursor.style, { left: cssShare(left), width: cssShare(right - left) });
      cursor.hidden = false;
    }
  }

  hide() {
    for (const cursor of this.cursors) cursor.hidden = true;
    tooltip.hide();
  }

  describe(tracks) {
    const most = 14;
    const [start, end] = this.edges.slice(this.chosen, this.chosen + 2);
    const { functions, hottest } = this.intervals;
    const rows = tracks.flatMap((track) => track.describe?.(this.chosen, start, end) ?? []);
    return [
      html("strong", {}, `Instructions ${whole(start)} to ${whole(end - 1)}`),
      pairs(hottest[this.chosen].map(([number, count]) =>
        [[swatch(colour(number)), html("span.name", {}, functions[number])], percent(count, end - start)])),
      pairs(rows.length > most ? [...rows.slice(0, most), [`and ${rows.length - most} more`, ""]] : rows),
    ];
  }

  plot(height, shapes, ...marks) {
    const picture = svg("svg", { viewBox: `0 0 ${PLOT_WIDTH} 100`, preserveAspectRatio: "none", "aria-hidden": true }, shapes);
    return html("div.plot", { style: { height: `${height}px` } }, picture, marks);
  }

  // The outline of a step for each value, from its edge to the next, and the area below that.
  // A null leaves a gap.
  steps(values, edges, floor, ceiling) {
    const y = (value) => (99 - (93 * (value - floor)) / (ceiling - floor || 1)).toFixed(1);
    let line = "";
    let area = "";
    values.forEach((value, number) => {
      if (value == null) return;
      const [left, right] = [this.x(edges[number]), this.x(edges[number + 1])];
      const joins = values[number - 1] != null;
      const step = `V${y(value)}H${right}`;
      line += joins ? step : `M${left} ${y(value)}H${right}`;
      area += (joins ? "" : `M${left} 100`) + step + (values[number + 1] == null ? "V100Z" : "");
    });
    return { line, area };
  }

  track(label, kind, range, ...content) {
    const heading = html("div.label", {}, html("div", {}, label), html("div.faint", {}, kindBadge(kind), " ", range));
    return html("div.track", {}, heading, content);
  }

  curve({ label, unit, kind, values }, edges, { fromZero = true } = {}) {
    const known = values.filter((value) => value != null);
    const [least, most] = [Math.min(...known), Math.max(...known)];
    const floor = fromZero ? Math.min(least, 0) : least - (most - least || 1) / 4;
    const { line, area } = this.steps(values, edges, floor, most);
    const style = { "--colour": `var(--${kind})` };
    const range = least === most ? brief(most, unit) : `${brief(least, unit.length > 3 ? "" : unit)} to ${brief(most, unit)}`;
    return this.track(label, kind, range,
      this.plot(44, [svg("path", { class: "area", d: area, style }), svg("path", { class: "curve", d: line, style })]));
  }

  // Several series in one unit, on one scale.
  curves(label, series) {
    const most = Math.max(...series.flatMap(({ values }) => values));
    const shapes = series.map(({ values }, rank) =>
      svg("path", { class: "curve", d: this.steps(values, this.edges, 0, most).line, style: { "--colour": colour(rank) } }));
    return this.track(label, series[0].kind, `0 to ${brief(most, series[0].unit)}`, this.plot(72, shapes), colourKey(series));
  }

  // Layers are {label, values}, with a share for each interval, and lie on top of each other.
  stack(label, kind, layers) {
    let floor = this.edges.slice(1).map(() => 0);
    const shapes = layers.map(({ values }, rank) => {
      const top = floor.map((height, number) => height + values[number]);
      const y = (height) => (100 - 100 * height).toFixed(1);
      const there = top.map((height, number) => `V${y(height)}H${this.x(this.edges[number + 1])}`);
      const back = floor.map((height, number) => `V${y(height)}H${this.x(this.edges[number])}`).reverse();
      floor = top;
      return svg("path", { d: `M0 100${there.join("")}${back.join("")}Z`, style: { "--colour": colour(rank) } });
    });
    return this.track(label, kind, "the rest is blank", this.plot(72, shapes), colourKey(layers));
  }
}
