// Resources and their templates. Listing them starts their server, so it is one server at a time.
import { op } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { servers } from "../lib/live.js";
import { browse, itemText, itemTitle, pageOf } from "../parts/browser.js";
import { runner } from "../parts/runner.js";
import { badge, empty, field, heading } from "../parts/widgets.js";

export async function showResources(root, params, signal) {
  root.append(heading("Resources", "Files and records that servers offer to read."));
  const names = servers().filter(({ enabled, capabilities }) => enabled && capabilities?.resources).map(({ name }) => name);
  if (!names.length) return root.append(h(".card", empty("No resources", "None of the servers that have started so far offers any.")));

  const lists = new Map();
  async function load(query) {
    const { server } = query;
    if (!lists.has(server)) {
      const listed = await Promise.all([false, true].map((templates) => op("resources.list", { server, templates }, signal)));
      lists.set(server, listed.flatMap(({ items }) => items).map((item) => ({ ...item, id: String(item.uri ?? item.uriTemplate) })));
    }
    return pageOf(lists.get(server), query);
  }
  const row = ({ id, name, uriTemplate }) => [itemTitle("", String(name ?? id), uriTemplate && badge("template")), itemText(id)];
  await browse(root, params, signal, { noun: "resource", servers: names, load, row, detail });
}

async function detail({ id, server, name, description, mimeType, uriTemplate }, signal) {
  const uri = h("input.mono", { name: "uri", value: id, required: true, spellcheck: "false" });
  const form = runner({
    label: "Read", method: "resources/read", signal, body: field("URI", uri, uriTemplate && "Replace each {name} with a value."),
    params: () => [["uri", JSON.stringify(`toolpost://${encodeURIComponent(server)}/${uri.value}`)]],
  });
  return [h("header.stack", h(".bar", h("h2", String(name ?? id)), mimeType && badge(String(mimeType))), description && h("p.text", String(description))), form];
}
