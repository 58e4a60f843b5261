// A JSON tree. A branch is built when it is opened, so a big value costs what is looked at.
import { h } from "../lib/dom.js";
import { count, number } from "../lib/format.js";
import { elements, members } from "../lib/rawjson.js";

const batch = 200, longText = 2000, openAtFirst = 20;

export const tree = (text) => h(".tree", node(null, text.trim(), 0));

function node(name, text, depth) {
  const label = name !== null && h("span.name", `${name}: `), isObject = text[0] === "{";
  if (!isObject && text[0] !== "[") return h(".leaf", label, h("span", { class: text[0] === '"' ? "string" : "literal" }, clipped(text, longText)));
  const children = isObject ? members(text) : elements(text).map((value, i) => [i, value]);
  if (!children.length) return h(".leaf", label, isObject ? "{}" : "[]");

  const branch = h("details", h("summary", label, h("span.muted", isObject ? `{${count(children.length, "key")}}` : `[${count(children.length, "item")}]`)));
  const showFrom = (start) => {
    const end = start + batch;
    branch.append(...children.slice(start, end).map(([key, value]) => node(key, value, children.length > openAtFirst ? Infinity : depth + 1)));
    if (end < children.length) branch.append(more(`Show more (${number(children.length - end)} left)`, () => showFrom(end)));
  };
  if ((branch.open = depth < 4)) showFrom(0);
  else branch.addEventListener("toggle", () => showFrom(0), { once: true });
  return branch;
}

function more(label, show) {
  return h("button.link", { type: "button", onclick: ({ currentTarget }) => {
    currentTarget.remove();
    show();
  } }, label);
}

// clipped shows the start of a long text, and the rest on request.
export function clipped(text, limit) {
  if (text.length <= limit) return text;
  const shown = h("span", text.slice(0, limit), " ", more(`Show all ${number(text.length)} characters`, () => shown.replaceWith(h("span", text))));
  return shown;
}
