// What the machine's sensors read while it recorded.

sections.push({
  key: "sensors",
  title: "Sensors",
  draw({ series, absence }, view) {
    if (series.length === 0) return note(absence);
    const time = Time.of(view);
    const track = (each) => ({
      element: time.curve(each, each.edges, { fromZero: !each.is_level }),
      describe(_, start, end) {
        const after = each.edges.findIndex((edge) => edge > (start + end) / 2);
        return [[each.label, brief(each.values[after - 1], each.unit)]];
      },
    });
    return [
      note("Read while the run was recorded, so they include the recorder's cost. ",
        "Most cover the whole machine, with all else that ran on it."),
      time.chart("Sensors", series.map(track)),
    ];
  },
});
