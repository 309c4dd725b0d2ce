// What the machine's sensors read while it recorded.

sections.push({
  key: "sensors",
  title: "Sensors",
  draw(sensors, view) {
    if (!sensors) {
      return note("There are no readings. For energy, heat, steal time and network traffic on the same axis, record with ",
        html("code", {}, "pinball record --sensors"), ".");
    }
    const { edges, seconds, series } = sensors;
    const time = Time.of(view);
    const stepAt = (start, end) => edges.findIndex((edge) => edge > (start + end) / 2) - 1;
    const track = (each) => ({
      element: time.curve(each, edges, { fromZero: !each.is_level }),
      describe: (_, start, end) => [[each.label, brief(each.values[stepAt(start, end)], each.unit)]],
    });
    const clock = {
      describe(_, start, end) {
        const step = stepAt(start, end);
        return step < 0 ? [] : [["Read between", `${seconds[step]} s and ${seconds[step + 1]} s`]];
      },
    };
    const list = (title, names) => names.length > 0 && note(`${title}: `, html("code", {}, names.join(", ")));
    return [
      note(`Read over ${brief(seconds.at(-1) - seconds[0])} s of the recording, so they include the recorder's own cost. `,
        "Most cover the whole machine. A sleep runs no instructions, and shows as a line."),
      series.length > 0 && time.chart("Sensors", [clock, ...series.map(track)]),
      list("Measured as zero throughout", sensors.zero),
      list("Without a reading", sensors.unread),
      list("Too many to draw", sensors.left_out),
    ];
  },
});
