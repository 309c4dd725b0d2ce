// The variables, heap blocks and stacks that the sampled loads and stores went to.

sections.push({
  key: "data",
  title: "Data",
  draw({ period, accesses, latency, objects }, view) {
    if (objects.length === 0) return note("No sampled instruction read or wrote memory.");
    const rate = (title, key) => ({
      title,
      help: "Of this object's sampled accesses",
      value: (row) => row[key] / row.samples,
      show: (row) => percent(row[key], row.samples),
      style: "number.optional",
    });
    return [
      note(period === 1 ? "From all " : `Estimated by sampling one instruction in ${whole(period)}, which gave `,
        counted(accesses, "access", "accesses"), " to memory. Addresses are ", kindBadge("exact"),
        "; cycles and misses are ", kindBadge("modelled"), "."),
      table([
        { title: "Object", value: (row) => row.name, style: "text.wide.name" },
        { title: "Kind", value: (row) => row.kind, style: "faint.optional" },
        { title: "Used most by", value: (row) => row.accessor, show: (row) => functionLink(row.accessor, view), style: "text.optional" },
        { title: "Accesses", value: (row) => row.samples, show: (row) => shareBar(row.samples, accesses), style: "number.optional" },
        { title: "Cycles", value: (row) => row.latency, show: (row) => shareBar(row.latency, latency), style: "number" },
        { title: "Samples", value: (row) => row.samples, style: "number.optional" },
        rate("L1 miss", "l1_misses"),
        rate("L3 miss", "l3_misses"),
        rate("TLB miss", "tlb_misses"),
      ], objects, { sortedBy: 4 }),
    ];
  },
});
