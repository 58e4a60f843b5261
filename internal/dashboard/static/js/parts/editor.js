// The dialogs that add and edit a server.
import { op } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { place } from "../lib/format.js";
import { live } from "../lib/live.js";
import { saved } from "./actions.js";
import { openDialog } from "./dialog.js";
import { entryForm } from "./entry.js";
import { snippetForm } from "./snippet.js";
import { field, select, tabs } from "./widgets.js";

const scopes = [["user", "User: all your projects"], ["project", "Project: shared with the team"], ["local", "Local: only you, only here"]];

export function addServer() {
  const name = h("input", { name: "name", required: true, autofocus: true, spellcheck: "false", placeholder: "files" });
  const scope = select({ name: "scope" }, live.status?.workspace ? scopes : scopes.slice(0, 1));
  const entry = entryForm({ command: "" }), snippet = snippetForm(scope), body = h(".stack");
  let pasting;
  const show = (mode) => {
    pasting = mode === "snippet";
    fill(body, pasting ? [snippet.element, field("Scope", scope)] : [h(".pair", field("Name", name), field("Scope", scope)), entry.element]);
  };
  const action = async () => {
    if (pasting) return snippet.save();
    const { warnings } = await op("config.add", { name: name.value.trim(), scope: scope.value, entry: entry.read() });
    await saved([name.value.trim()], warnings);
  };
  show("form");
  openDialog({ title: "Add a server", wide: true, submit: { label: "Add", action },
    body: [tabs("Way to add", [["form", "Fill in a form"], ["snippet", "Paste a snippet"]], "form", show), body] });
}

export async function editServer(name, scope) {
  const draft = await op("config.read", { name, scope }), entry = entryForm(draft.entry);
  const action = async () => {
    const { warnings } = await op("config.replace", { name, scope, shown: draft.entry, entry: entry.read() });
    await saved([name], warnings, "servers.probe"); // a reload would restart every agent's copy, even for a new description
  };
  openDialog({ title: `Edit ${name}`, wide: true, submit: { label: "Save", action }, body: [h("p.muted", h("code", place(draft.origin))), entry.element] });
}
