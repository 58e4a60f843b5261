// Prompts.
import { op } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { qualified } from "../lib/format.js";
import { browse, itemText, itemTitle, pageOf } from "../parts/browser.js";
import { fieldsForm } from "../parts/form.js";
import { runner } from "../parts/runner.js";
import { empty, heading } from "../parts/widgets.js";

export async function showPrompts(root, params, signal) {
  root.append(heading("Prompts", "Ready-made messages that servers offer to agents."));
  const all = (await op("prompts.known", {}, signal)).map((prompt) => ({ ...prompt, id: qualified(prompt.server, prompt.name) }));
  const names = [...new Set(all.map(({ server }) => server))];
  if (!names.length) return root.append(h(".card", empty("No prompts", "None of the servers that have started so far offers any.")));

  await browse(root, params, signal, {
    noun: "prompt", servers: [["", "All servers"], ...names], detail,
    load: (query) => pageOf(all.filter(({ server }) => !query.server || server === query.server), query),
    row: ({ server, name, description }) => [itemTitle(server, name), itemText(description)],
  });
}

async function detail({ id, description, arguments: declared }, signal) {
  const form = fieldsForm((declared ?? []).map(({ name, description, required }) => ({ name, description, required, type: "string" })));
  return [
    h("header.stack", h("h2", id), description && h("p.text", description)),
    runner({ label: "Get", method: "prompts/get", signal, body: form.element, params: () => [["name", JSON.stringify(id)], ["arguments", form.read()]] }),
  ];
}
