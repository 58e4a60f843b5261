// What can be done to a server.
import { Fault, op } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, duration, place } from "../lib/format.js";
import { refresh } from "../lib/live.js";
import { href } from "../lib/route.js";
import { openDialog } from "./dialog.js";
import { button, done } from "./widgets.js";

export function enableSwitch({ name, enabled }) {
  return button("", async () => {
    const { warnings } = await op("config.enable", { name, enabled: !enabled });
    if (warnings) done(`Saved ${name}`, warnings);
    await refresh();
  }, { class: "switch", role: "switch", "aria-checked": enabled, "aria-label": `Enable ${name}` });
}

// check runs servers.probe or servers.reload, and says how it went.
export async function check(operation, name) {
  const checks = await op(operation, { name });
  await refresh();
  for (const { error, tools, durationMs } of checks) {
    if (error) throw new Fault(error);
    done(`${name} answered in ${duration(durationMs)}, with ${count(tools, "tool")}`);
  }
}

// saved confirms an edit, and connects so that the list shows whether the server works.
export async function saved(names, warnings, connect = "servers.reload") {
  done(`Saved ${names.join(", ")}`, warnings);
  await refresh();
  for (const name of names) op(connect, { name }).then(refresh, () => {}); // its state shows a failure
}

export async function stop(name) {
  await op("servers.stop", { name });
  await refresh();
}

export async function remove({ name, defined }) {
  const { credentialsCleared } = await op("config.planRemoval", { name, scope: defined.scope });
  const action = async () => {
    const { warnings } = await op("config.remove", { name, scope: defined.scope });
    done(`Removed ${name}`, warnings);
    await refresh();
    location.hash = href("servers");
  };
  openDialog({ title: `Remove ${name}?`, body: h("p", "This deletes its entry at ", h("code", place(defined)), credentialsCleared ? ", and its stored sign-in." : "."), submit: { label: "Remove", danger: true, action } });
}
