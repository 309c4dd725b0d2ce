// The flat profile.

sections.push({
  key: "functions",
  title: "Functions",
  byEvent: true,
  draw(functions, view) {
    const total = view.run.summary.totals[view.event];
    const rows = functions[view.event];
    return [
      note(eventPhrase(view.event), " in the hottest functions. Self is in the function itself; total adds all that it called."),
      rows.length === 0 ? note("There were none.") : table([
        { title: "Function", value: (row) => row.name, show: (row) => functionLink(row.name, view), style: "text.wide" },
        imageColumn,
        ...costColumns("Self", (row) => row.exclusive, total),
        ...costColumns("Total", (row) => row.inclusive, total),
        { title: "Calls", value: (row) => row.calls, style: "number.optional" },
      ], rows, { sortedBy: 2 }),
    ];
  },
});
