// Shows what a tool, a resource or a prompt returned.
import { fill, h } from "../lib/dom.js";
import { bytes, duration } from "../lib/format.js";
import { elements, get, indent, isContainer } from "../lib/rawjson.js";
import { clipped, tree } from "./tree.js";
import { badge, button, copy, outsideLink, tabs } from "./widgets.js";

const longText = 100_000;

export function resultView(raw, ms) {
  const body = h(".stack.result"), failed = get(raw, "isError") === "true";
  const views = { content: () => content(raw), tree: () => tree(raw), raw: () => text(raw) };
  const show = (view) => fill(body, views[view]());
  show("content");
  return h(".stack",
    h(".bar", h("h3", "Result"), failed ? badge("error", "bad") : badge("ok", "good"), h("span.muted.grow", `${duration(ms)} · ${bytes(new Blob([raw]).size)}`),
      tabs("View of the result", [["content", "Content"], ["tree", "Tree"], ["raw", "Raw"]], "content", show), button("Copy", () => copy(raw))),
    body);
}

function content(raw) {
  const structured = get(raw, "structuredContent"), list = (name) => elements(get(raw, name));
  // Servers send it as text too, for older clients.
  const repeats = (item) => structured && isContainer(string(item, "text")) && indent(string(item, "text")) === indent(structured);
  const parts = [
    ...list("content").filter((item) => !repeats(item)).map(block),
    ...list("contents").map(resource),
    ...list("messages").map((message) => captioned(string(message, "role"), block(get(message, "content") ?? "null"))),
    ...(structured ? [captioned("Structured content", tree(structured))] : []),
  ];
  return parts.length ? parts : h("p.muted", "No content.");
}

// string gives "" for what a server left out or sent as another type.
function string(raw, name) {
  const value = get(raw, name);
  return value?.[0] === '"' ? JSON.parse(value) : "";
}

const text = (value) => h("pre", clipped(value, longText));
const textOrTree = (value) => (isContainer(value) ? tree(value) : text(value));
const captioned = (caption, body) => h("figure", h("figcaption", caption), body);

function block(raw) {
  switch (string(raw, "type")) {
    case "text": return textOrTree(string(raw, "text"));
    case "image":
    case "audio": return binary(string(raw, "mimeType"), string(raw, "data"));
    case "resource": return resource(get(raw, "resource"));
    case "resource_link": return captioned(string(raw, "name"), outsideLink(string(raw, "uri"), string(raw, "uri")));
    default: return tree(raw);
  }
}

function resource(raw) {
  return captioned(string(raw, "uri"), get(raw, "blob") ? binary(string(raw, "mimeType"), string(raw, "blob")) : textOrTree(string(raw, "text")));
}

// binary never lets the browser open the data as a document: an image runs no script, and the rest is a download.
function binary(type, base64) {
  if (/^image\/[\w.+-]+$/.test(type)) return h("img", { src: `data:${type};base64,${base64}`, alt: `An image of type ${type}` });
  if (/^audio\/[\w.+-]+$/.test(type)) return h("audio", { src: `data:${type};base64,${base64}`, controls: true });
  return h("a", { href: `data:application/octet-stream;base64,${base64}`, download: "result" }, `Download (${type || "unknown type"}, ${bytes(Math.floor(base64.length * 0.75))})`);
}
