// The embedded data, and its numbers and names as people read them.

const data = JSON.parse(document.getElementById("data").textContent);

/** In the order in which they follow each other in a gap, and in which the data lists them. */
const CAUSES = [
  { key: "host", meaning: "the launch call had not begun" },
  { key: "launch", meaning: "the launch call was running" },
  { key: "queued", meaning: "launched, but not yet started" },
  { key: "unknown", meaning: "no launch call was recorded" },
];

const TIME_UNITS = [["ns", 1], ["µs", 1e3], ["ms", 1e6], ["s", 1e9]];

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const grouped = (number) => number.toLocaleString("en-US");
const counted = (number, noun) => `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;
const unitFor = (ns) => TIME_UNITS.findLast(([, size]) => Math.abs(ns) >= size * 0.9995) ?? TIME_UNITS[0];

/** Three significant digits, as in the terminal. */
function duration(ns) {
  const [unit, size] = unitFor(ns);
  const value = Math.abs(ns / size);
  return `${(ns / size).toFixed(size === 1 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2)} ${unit}`;
}

/** A place on the axis, with enough digits to tell apart two that are `step` apart. */
function moment(ns, step, largest = ns) {
  const [unit, size] = unitFor(largest);
  const decimals = clamp(Math.ceil(Math.log10(size / step) - 1e-9), 0, Math.log10(size));
  return `${(ns / size).toFixed(decimals)} ${unit}`;
}

/** Never rounds to 0% or 100% what is not. */
function percent(share) {
  if (share > 0 && share < 0.0005) return "<0.1%";
  if (share >= 0.9995 && share < 1) return ">99.9%";
  return `${Number((share * 100).toFixed(1))}%`;
}

const shortName = (number) => data.names.short[number - 1] ?? "(name left out)";
const fullName = (number) => data.names.full[number - 1] || shortName(number);

const UNIT_SIZES = new Map([
  ...TIME_UNITS,
  ...["KiB", "MiB", "GiB", "TiB"].map((unit, power) => [unit, 1024 ** (power + 1)]),
  ...["k", "M", "G", "T"].flatMap((prefix, power) =>
    ["", "B", "B/s", "FLOP/s"].map((unit) => [prefix + unit, 1000 ** (power + 1)])),
]);

/** The size of a figure that came already formatted, such as `1.5 ms`, to sort by. */
function magnitude(text) {
  const [, number, unit] = /(-?[\d.]+(?:e[-+]?\d+)?) ?(\S*)/.exec(text.replaceAll(",", "")) ?? [];
  return number === undefined ? null : Number(number) * (UNIT_SIZES.get(unit) ?? 1);
}
