// node make-rows.mjs [ROWS] [ROWS_OVER_THE_BOUND] > rows.csv
const [rows = 100_000, over = 0] = process.argv.slice(2).map(Number);
const isOver = (row) => over > 0 && (row + 1) % Math.floor(rows / over) === 0;
const lines = Array.from({ length: rows }, (_, row) => {
  const amount = isOver(row) ? 240 : 1 + (row % 4000) / 100;
  return `${String(row + 1).padStart(8, "0")},${amount.toFixed(2)}`;
});
console.log(["account,amount", ...lines].join("\n"));
