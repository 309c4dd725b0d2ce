// Counts and sorts strings, so that the time goes to code that is compiled as it runs.
const counts = new Map();
const total = Number(process.argv[2]);
let seed = 1;
for (let i = 0; i < total; i++) {
  seed = (Math.imul(seed, 1103515245) + 12345) >>> 0;
  const word = (seed % 50000).toString(36);
  counts.set(word, (counts.get(word) ?? 0) + 1);
}
console.log([...counts].sort((a, b) => b[1] - a[1] || (a[0] < b[0] ? -1 : 1))[0]);
