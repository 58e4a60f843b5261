// The list of tools.
import { exact } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { qualified } from "../lib/format.js";
import { servers } from "../lib/live.js";
import { elements, get } from "../lib/rawjson.js";
import { href } from "../lib/route.js";
import { browse, itemText, itemTitle, pageSize } from "../parts/browser.js";
import { badge, empty, heading } from "../parts/widgets.js";
import { toolDetail } from "./tool.js";

const permissionTones = { allow: "good", ask: "warn", deny: "bad" };

export async function showTools(root, params, signal) {
  root.append(heading("Tools", "Find a tool, try it, and decide who may call it."));
  const enabled = servers().filter((server) => server.enabled);
  if (!enabled.length) return root.append(h(".card", empty("No tools yet", "Tools come from servers.", h("a.button.primary", { href: href("servers") }, "Go to servers"))));

  const load = async (query, loading) => {
    const list = await exact("tools.list", { ...query, limit: pageSize, denied: true, known: !query.server }, loading);
    return { items: elements(get(list, "tools")).map(readTool), total: Number(get(list, "total")) };
  };
  const reload = await browse(root, params, signal, {
    noun: "tool", servers: [["", "All servers"], ...enabled.map(({ name }) => name)], load, row, detail: toolDetail,
    find: async (name) => readTool(await exact("tools.get", { name }, signal)),
  });
  // What is known is shown first. Servers that were never listed start now, and the Servers page shows their failures.
  if (enabled.some(({ known, state }) => !known && state === "idle")) exact("tools.list", { limit: 1 }, signal).then(() => reload(), () => {});
}

function readTool(raw) {
  const tool = JSON.parse(raw);
  return { ...tool, id: qualified(tool.server, tool.name), inputSchema: get(raw, "inputSchema"), outputSchema: get(raw, "outputSchema") };
}

function row({ server, name, description, exposure, permission }) {
  const badges = [permission !== "auto" && badge(permission, permissionTones[permission]), permission !== "deny" && badge(exposure, exposure === "direct" ? "info" : "")];
  return [itemTitle(server, name, badges), itemText(description)];
}
