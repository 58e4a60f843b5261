// The small pieces that pages share.
import { isAbort } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { sentence } from "../lib/format.js";

export const heading = (title, lead, ...actions) => h("header.heading", h("div", h("h1", title), lead && h("p", lead)), h(".actions", actions));

export const card = (title, aside, ...body) => h("section.card", h("header", h("h2", title), aside), body);

export const badge = (text, tone = "") => h("span.badge", { class: tone }, text);

export const empty = (title, text, ...actions) => h(".empty", h("h2", title), h("p", prose(text)), actions.length > 0 && h(".actions", actions));

export const tile = (label, value, detail) => h(".tile", h("span", label), h("strong", value), h("small", detail || "\u00a0"));

// prose sets what toolpost's messages put between backticks as code.
export const prose = (text = "") => text.split(/`([^`\n]+)`/).map((part, i) => (i % 2 ? h("code", part) : part));

export function notice(tone, message, hint, ...actions) {
  return h(".notice", { class: tone }, h("div", h("strong", prose(message)), hint && h("p", prose(sentence(hint)))), actions);
}

export const failure = (error) => notice("bad", error.message, error.hint);

// table takes headings such as ["Tools", "number wide"], whose classes go to that column's cells.
export function table(columns, rows) {
  columns = columns.map((column) => [column].flat());
  return h("table", h("thead", h("tr", columns.map(([title, kind]) => h("th", { class: kind, scope: "col" }, title)))),
    h("tbody", rows.map(({ key, cells }) => h("tr", { "data-key": key }, cells.map((cell, i) => h("td", { class: columns[i][1] }, cell))))));
}

export const facts = (pairs) => h("dl.facts", pairs.filter(([, value]) => value).map(([name, value]) => [h("dt", name), h("dd", value)]));

// select takes options that are values or [value, label] pairs.
export function select(attributes, options, chosen) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  return h("select", attributes, pairs.map(([value, label]) => h("option", { value, selected: value === chosen }, label)));
}

export const field = (label, control, help) => h("label.field", h("span", label), control, help && h("small", help));

// tabs takes [value, label] pairs. choose may return false to keep the current one.
export function tabs(label, options, chosen, choose) {
  const buttons = options.map(([value, text]) => h("button", { type: "button", "aria-pressed": value === chosen, onclick: ({ currentTarget }) => {
    if (currentTarget.ariaPressed === "true" || choose(value) === false) return;
    for (const other of buttons) other.ariaPressed = other === currentTarget;
  } }, text));
  return h(".tabs", { role: "group", "aria-label": label }, buttons);
}

// button is busy while its action runs, and shows the action's failure.
export function button(label, action, attributes = {}) {
  return h("button", { type: "button", ...attributes, onclick: (event) => busy(event.currentTarget, action, (error) => toast(failure(error), 12)) }, label);
}

// busy does not disable the element, which would take the keyboard's focus from it.
export async function busy(element, action, report) {
  if (element.ariaBusy) return;
  element.ariaBusy = true;
  try {
    await action();
  } catch (error) {
    if (!isAbort(error)) report(error);
  } finally {
    element.ariaBusy = null;
  }
}

export function toast(content, seconds = 4) {
  const toasts = document.getElementById("toasts");
  toasts.append(content);
  if (toasts.children.length > 3) toasts.firstChild.remove();
  setTimeout(() => content.remove(), seconds * 1000);
}

// done confirms a change, with the warnings that it gave.
export function done(message, warnings = []) {
  if (warnings.length) toast(notice("warn", message, warnings.map(sentence).join("\n")), 15);
  else toast(notice("good", message));
}

export async function copy(text) {
  await navigator.clipboard.writeText(text);
  done("Copied");
}

// outsideLink makes a link of a web address, and text of anything else.
export function outsideLink(url, label, attributes = {}) {
  return /^https?:\/\//i.test(url) ? h("a", { href: url, target: "_blank", rel: "noopener noreferrer", ...attributes }, label) : h("code", url);
}
