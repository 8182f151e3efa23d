// Small charts. Each carries its figures as text too.

const width = (share) => ({ style: { width: `${100 * share}%` } });

/** `parts` are `[key, time]`, side by side. */
function stackedBar(parts) {
  const total = sum(parts.map(([, time]) => time));
  const shown = parts.filter(([, time]) => time > 0);
  const label = shown.map(([key, time]) => `${key} ${duration(time)} (${percent(time / total)})`).join(", ");
  return element(".stacked", { role: "img", "aria-label": label, title: label },
    shown.map(([key, time]) => element(`span.${key}`, width(time / total))));
}

const byCause = (times) => CAUSES.map(({ key }, at) => [key, times[at]]);
const mainCause = (times) => CAUSES[times.indexOf(Math.max(...times))].key;

const shareBar = (share, key = "plain") => element(".meter", element(`span.${key}`, share > 0 ? width(share) : { hidden: "" }));

/** A table of labelled bars. */
function barTable(headers, rows) {
  const cell = (tag) => (content, at) => element(at ? `${tag}.number` : tag, content);
  return element("table.bars", element("thead", element("tr", headers.map(cell("th")))),
    element("tbody", rows.map((row) => element("tr", row.map(cell("td"))))));
}

const barEdge = ({ first, step }, at) => 2 ** (first + at * step);

/** Heights are square roots, so that a rare slow dispatch still shows. */
function columns(selector, bars, describe) {
  const tallest = Math.max(...bars.counts);
  const column = (count, at) => {
    const height = count ? `max(2px, ${100 * Math.sqrt(count / tallest)}%)` : "0";
    return element("span", { title: describe?.(count, at) }, element("i", { style: { height } }));
  };
  const peak = duration(barEdge(bars, bars.counts.indexOf(tallest) + 0.5));
  return element(selector, { role: "img", "aria-label": `Durations are most often near ${peak}` }, bars.counts.map(column));
}

const sparkline = (bars) => bars && columns(".columns.spark", bars);

function distribution(bars, min, max) {
  const edge = (at) => duration(clamp(barEdge(bars, at), min, max));
  const describe = (count, at) => `${edge(at)} to ${edge(at + 1)}: ${grouped(count)}`;
  const ticks = [0, 0.25, 0.5, 0.75, 1].map((part) => element("span", edge(part * bars.counts.length)));
  return element("figure", columns(".columns.large", bars, describe), element(".ticks", ticks),
    element("figcaption.note", "Dispatches by duration. The axis is logarithmic, and heights are square roots of counts."));
}
