// Charts of the audit trail.
import { h } from "../lib/dom.js";
import { moment } from "../lib/format.js";

// columns draws a column for each point. parts(point) gives its [value, class] pairs from the bottom up.
export function columns(series, { label, parts, scale, describe }) {
  const top = roundUp(Math.max(...series.map((point) => parts(point).reduce((sum, [value]) => sum + value, 0))));
  const column = (point) => h(".column", { title: `${moment(point.time, false)}: ${describe(point)}` },
    parts(point).map(([value, tone]) => value > 0 && h("i", { class: tone, style: `height: ${(100 * value) / top}%` })));
  const times = [series[0], series[series.length >> 1], series.at(-1)];
  return h(".chart", { role: "img", "aria-label": label },
    h(".scale", [top, top / 2, 0].map((value) => h("span", scale(value)))),
    h(".plot", series.map(column)),
    h(".times", times.map((point) => h("span", moment(point.time, false)))));
}

// roundUp gives the top of a scale, whose half is a round number too.
function roundUp(value) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(value, 2)));
  return [2, 4, 6, 8, 10].find((step) => step * unit >= value) * unit;
}

export const meter = (parts, top) => h(".meter", parts.map(([value, tone]) => value > 0 && h("i", { class: tone, style: `width: ${(100 * value) / top}%` })));
