// Adds the servers in a snippet from a README or another program's config.
import { Fault, isAbort, op } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { latest } from "../lib/live.js";
import { saved } from "./actions.js";
import { badge, failure, field, notice } from "./widgets.js";

const example = '{\n  "mcpServers": {\n    "memory": { "command": "npx", "args": ["-y", "@modelcontextprotocol/server-memory"] }\n  }\n}';

export function snippetForm(scope) {
  const text = h("textarea.mono", { name: "snippet", rows: 8, required: true, spellcheck: "false", placeholder: example, oninput: showPlan });
  const preview = h(".stack", { "aria-live": "polite" }), next = latest(new AbortController().signal);
  const plan = (apply, signal) => op("config.paste", { text: text.value, scope: scope.value, apply }, signal);
  scope.addEventListener("change", showPlan);

  async function showPlan() {
    const signal = next();
    try {
      const { servers = [], skipped = [] } = text.value.trim() ? await plan(false, signal) : {};
      fill(preview, servers.map(planned), skipped.map(({ name, message }) => notice("warn", `${name} is left out`, message)));
    } catch (error) {
      if (!isAbort(error)) fill(preview, failure(error));
    }
  }

  async function save() {
    const { servers, warnings, needsTrust } = await plan(true), added = servers.filter(({ action }) => action === "add");
    if (!added.length) throw new Fault({ message: "The snippet has no new server" });
    await saved(added.map(({ name }) => name), [...warnings.map(({ message }) => message), ...added.flatMap(remarks), ...(needsTrust ? ["review the project file before it runs"] : [])]);
  }
  return { element: h(".stack", field("Snippet", text, "JSON, TOML or YAML, as any coding agent writes it. Nothing runs until you add it."), preview), save };
}

const remarks = ({ warnings, secrets }) => [...warnings, ...secrets.map(({ name }) => `it needs \`toolpost secret set ${name}\``)];

function planned(server) {
  const { name, endpoint, action, reason } = server;
  return notice(action === "add" ? "good" : "warn", name, [`\`${endpoint}\``, reason, ...remarks(server)].filter(Boolean).join("\n"), badge(action === "add" ? "new" : action));
}
