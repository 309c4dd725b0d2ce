// Counters over time.

sections.push({
  key: "intervals",
  title: "Counters",
  draw({ edges, functions, shares, mix, series }, view) {
    const time = Time.of(view);
    const running = shares.map((values, number) => ({ label: functions[number], values }));
    const curveTrack = (each) => ({
      element: time.curve(each, edges),
      describe: (interval) => [[[each.label, " ", kindBadge(each.kind)], brief(each.values[interval], each.unit)]],
    });
    const mixRows = (interval) => mix.map(({ label, values }) => [label, percent(values[interval], 100)]);
    return [
      note(`The run in ${counted(edges.length - 1, "interval")}. Bytes and calls are for each interval. A counter that stayed at zero is left out.`),
      time.chart("Counters", [
        { element: time.stack("Hottest functions", "exact", running) },
        ...series.map(curveTrack),
        ...(mix.length ? [{ element: time.curves("Instruction mix", mix), describe: mixRows }] : []),
      ]),
    ];
  },
});
