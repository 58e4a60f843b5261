// One server: its settings, its running copies and its log.
import { isAbort, op } from "../lib/api.js";
import { fill, h, update } from "../lib/dom.js";
import { ago, bytes, compact, count, moment, number, place } from "../lib/format.js";
import { servers, watch } from "../lib/live.js";
import { href } from "../lib/route.js";
import { check, enableSwitch, remove, stop } from "../parts/actions.js";
import { editServer } from "../parts/editor.js";
import { signIn, signOut } from "../parts/signin.js";
import { stateOf } from "../parts/state.js";
import { badge, button, card, empty, facts, failure, notice, table } from "../parts/widgets.js";

const logLines = 200;

export async function showServer(root, { name }, signal) {
  const about = h(".stack"), log = h(".log", { tabindex: 0, role: "region", "aria-label": "Log" });
  const find = () => servers().find((server) => server.name === name);
  let auth, loading;
  root.append(h("a.crumb", { href: href("servers") }, "← Servers"), about, card("Log", h("span.muted", `The last ${logLines} lines`), log));

  const draw = () => update(about, find() ? describe(find(), auth) : empty(`There is no server ${name}`, "It may have been removed."));
  async function load() {
    try {
      const { lines } = await op("logs.tail", { name, lines: logLines }, signal);
      const atEnd = log.scrollTop + log.clientHeight >= log.scrollHeight - 4;
      update(log, lines.length ? lines.map(({ time, kind, text }) => h("div", { "data-kind": kind }, h("time", moment(time)), h("span", text))) : h("p.muted", "Nothing has been logged yet."));
      if (atEnd) log.scrollTop = log.scrollHeight;
    } catch (error) {
      if (!isAbort(error)) fill(log, failure(error));
    }
  }
  // Asking for the sign-in may run the entry's commands, so it is done only when the state changes.
  let askedIn;
  async function loadAuth() {
    const server = find();
    if (!server || server.type === "stdio" || askedIn === server.state) return;
    askedIn = server.state;
    auth = await op("auth.status", { name }, signal).then(({ servers }) => servers[0], () => undefined); // the server's own error says why
    draw();
  }
  function describe(server, auth) {
    const changed = (action) => async () => {
      await action();
      askedIn = undefined;
      await loadAuth();
    };
    const access = server.type !== "stdio" && [
      button(auth?.signedIn ? "Sign in again" : "Sign in", changed(() => signIn(name, Boolean(auth?.signedIn))), { class: server.state === "needs-sign-in" && "primary" }),
      auth?.signedIn && button("Sign out", changed(() => signOut(name))),
    ];
    return [header(server, access), h(".stack", troubles(server)), settings(server, auth), instances(server)];
  }
  watch(() => {
    draw();
    loadAuth();
    loading ??= load().finally(() => (loading = undefined));
  }, signal);
  await loading;
}

function header(server, access) {
  const { name } = server;
  const actions = [
    access,
    button("Probe", () => check("servers.probe", name), { title: "Shake hands with a fresh copy" }),
    server.enabled && button("Reload", () => check("servers.reload", name), { title: "Restart it everywhere" }),
    server.instances && button("Stop", () => stop(name)),
    button("Edit", () => editServer(name, server.source)),
    button("Remove", () => remove(server), { class: "danger" }),
  ].flat().filter(Boolean);
  for (const action of actions) action.dataset.key = action.textContent;
  return h("header.heading", h("div", h(".bar", h("h1", name), stateOf(server)), server.description && h("p", server.description)),
    h(".actions", actions, enableSwitch(server)));
}

function troubles({ state, error, hint, stale, warnings = [] }) {
  return [
    error && notice(state === "needs-sign-in" ? "warn" : "bad", error, hint),
    stale && notice("warn", "Its tools could not be listed again", "the last good list is in use"),
    warnings.slice(0, 5).map((warning) => notice("warn", warning)),
  ];
}

function settings(server, auth) {
  const { name, known, serverInfo, overrides = [] } = server;
  const origin = (at) => h("div", badge(at.scope), " ", h("code", place(at)));
  const override = (at) => h(".bar", origin(at), button("Edit", () => editServer(name, at.scope), { class: "link", "aria-label": `Edit the ${at.scope} override` }));
  return card("Overview", h("a", { href: href("activity", { server: name }) }, "Activity"), facts([
    [server.type === "stdio" ? "Command" : "URL", h("code", server.endpoint)],
    ["Defined in", origin(server.defined)],
    ["Overridden in", overrides.length > 0 && overrides.map(override)],
    ["Offers", known ? [h("a", { href: href("tools", { server: name }) }, count(server.tools, "tool")), ` (${compact(server.tokens)} tokens)`,
      server.prompts && [", ", h("a", { href: href("prompts", { server: name }) }, count(server.prompts, "prompt"))],
      server.capabilities?.resources && [", ", h("a", { href: href("resources", { server: name }) }, "resources")]].flat().filter(Boolean) : "Not known until it has started"],
    ["Identifies as", [serverInfo?.name, serverInfo?.version].filter(Boolean).join(" ")],
    ["Protocol", [server.type, server.protocolVersion].filter(Boolean).join(", ")],
    ["Rules", h("span.badges", ["permission", "exposure", "share"].map((key) => badge(`${key}: ${server[key]}`)))],
    ["Sign-in", auth && (auth.signedIn ? ["Signed in", auth.issuer && ` at ${auth.issuer}`, auth.scopes.length > 0 && ` (${auth.scopes.join(", ")})`] : "Not signed in")],
  ]));
}

function instances({ instances }) {
  const row = (copy) => ({ cells: [
    [h("span.clip", copy.sessions.join(", ") || "No session"), copy.lastError && h("small.clip", { title: copy.lastError.message }, `Last error: ${copy.lastError.message}`)],
    stateOf(copy), ago(copy.since), copy.pid ?? "–", copy.memoryBytes ? bytes(copy.memoryBytes) : "–", number(copy.inFlight),
  ] });
  return instances && card("Running copies", null,
    table([["Used by", "main"], "State", ["Since", "wide"], ["Process", "number wide"], ["Memory", "number roomy"], ["Calls in flight", "number wide"]], instances.map(row)));
}
