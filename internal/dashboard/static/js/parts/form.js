// A form made from a JSON Schema. Its values are JSON text.
import { exact, Fault } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { elements, flaw, get, members, object } from "../lib/rawjson.js";
import { select } from "./widgets.js";

export async function schemaForm(schema, signal) {
  const fields = elements(await exact("tools.form", schema ?? "{}", signal));
  return fieldsForm(fields.map((raw) => ({ ...JSON.parse(raw), default: get(raw, "default"), enum: elements(get(raw, "enum")) })));
}

// fieldsForm returns {element, read, write}. A value that no control can show is kept, and read back.
export function fieldsForm(fields) {
  const controls = new Map(fields.map((field) => [field.name, controlFor(field)]));
  let written = [], unshown = new Map();
  const element = h(".stack", fields.map((field) => labelled(field, controls.get(field.name))));

  function read(partial = false) {
    const values = new Map(written);
    for (const { name, required } of fields) {
      values.set(name, controls.get(name).read() ?? unshown.get(name) ?? (required && !partial ? controls.get(name).blank : undefined));
    }
    return object([...values]);
  }
  function write(text) {
    written = members(text);
    const values = new Map(written);
    for (const [name, control] of controls) control.write(values.get(name));
    unshown = new Map(written.filter(([name]) => controls.get(name)?.read() === undefined));
  }
  return { element, read, write, empty: fields.length === 0, defaults: object(fields.map((field) => [field.name, field.default])) };
}

function labelled({ name, title, type, required, description }, { element }) {
  const label = h("span", h("code", name), title && title !== name && title, h("em", type), required && h("em.required", "required"));
  const help = description && h("small", description);
  return element.matches(".choices") ? h(".field", { role: "group", "aria-label": name }, label, element, help) : h("label.field", label, element, help);
}

function controlFor(field) {
  if (field.enum?.length) return field.type.endsWith("[]") || field.type === "array" ? choices(field) : choice(field, field.enum, field.enumTitles);
  if (field.type === "boolean") return choice(field, ["true", "false"], ["true", "false"]);
  return field.type === "string" ? string(field) : literal(field);
}

const plain = (value) => (value?.[0] === '"' ? JSON.parse(value) : value);

function choice(field, values, titles) {
  const unset = field.default ? `Default (${plain(field.default)})` : field.required ? "Choose…" : "Not set";
  const element = select({ name: field.name }, [["", unset], ...values.map((value, i) => [value, titles[i]])]);
  return { element, blank: field.default, read: () => element.value || undefined, write: (value) => (element.value = values.includes(value) ? value : "") };
}

function choices(field) {
  const boxes = field.enum.map((value) => h("input", { type: "checkbox", value }));
  return {
    element: h(".choices", boxes.map((box, i) => h("label", box, field.enumTitles[i]))),
    blank: field.default ?? "[]",
    read: () => (boxes.some((box) => box.checked) ? `[${boxes.filter((box) => box.checked).map((box) => box.value)}]` : undefined),
    write(value) {
      const wanted = elements(value), known = wanted.every((item) => field.enum.includes(item));
      for (const box of boxes) box.checked = known && wanted.includes(box.value);
    },
  };
}

function textArea(field, hint, kind) {
  return h("textarea", { name: field.name, class: kind, rows: 1, spellcheck: "false", placeholder: plain(field.default) ?? hint });
}

function string(field) {
  const element = textArea(field, field.format);
  let written, shown = ""; // a text area changes line ends
  return {
    element, blank: field.default,
    read: () => (element.value === "" ? undefined : element.value === shown ? written : JSON.stringify(element.value)),
    write(value) {
      element.value = value?.[0] === '"' ? JSON.parse(value) : "";
      [written, shown] = [value, element.value];
    },
  };
}

// literal takes JSON as it is typed, so a number keeps its digits.
function literal(field) {
  const numeric = /^(integer|number)$/.test(field.type), takesText = /(^| )(string|any)( |$)/.test(field.type);
  const range = [field.minimum !== undefined && `from ${field.minimum}`, field.maximum !== undefined && `to ${field.maximum}`].filter(Boolean).join(" ");
  const example = { object: '{"name": "value"}', "string[]": '["a", "b"]', "object[]": '[{"name": "value"}]' }[field.type] ?? (/(\[\]|array)$/.test(field.type) ? "[1, 2]" : "");
  const element = numeric ? h("input", { name: field.name, inputmode: "decimal", placeholder: field.default ?? range }) : textArea(field, example, "mono");
  function read() {
    const text = element.value.trim(), why = text && flaw(text);
    if (!why) return text || undefined;
    if (takesText) return JSON.stringify(element.value);
    element.focus();
    throw new Fault({ message: `${field.name} is not ${numeric ? "a number" : "JSON"}`, hint: numeric ? "" : why });
  }
  return { element, blank: field.default, read, write: (value) => (element.value = value ?? "") };
}
