// The hottest source lines, and instructions where there are no lines.

sections.push({
  key: "lines",
  title: "Lines",
  byEvent: true,
  draw(lines, view) {
    const rows = lines[view.event];
    const place = (row, shorten) =>
      row.file ? `${shorten(row.file)}:${row.line}` : row.image ? `${shorten(row.image)}+${row.address}` : row.address;
    return [
      note(eventPhrase(view.event), " on the hottest source lines.", rows.some((row) => !row.file) &&
        [" Code without debug information is listed by address: build it with ", html("code", {}, "-g"),
          ", or give ", html("code", {}, "--debug-dir"), "."]),
      rows.length === 0 ? note("There were none.") : table([
        { title: "Place", value: (row) => place(row, String), show: (row) => place(row, baseName), style: "text.name" },
        { title: "Function", value: (row) => row.function, show: (row) => functionLink(row.function, view), style: "text" },
        { title: "Code", value: (row) => row.text ?? "", show: (row) => row.text ?? html("span.faint", {}, "(source not found)"), style: "text.wide.name.optional" },
        ...costColumns("Share", (row) => row.count, view.run.summary.totals[view.event]),
      ], rows, { sortedBy: 3 }),
    ];
  },
});
