// The list of servers.
import { h, update } from "../lib/dom.js";
import { bytes, compact, count, number, place } from "../lib/format.js";
import { live, servers, watch } from "../lib/live.js";
import { href, remember } from "../lib/route.js";
import { enableSwitch } from "../parts/actions.js";
import { addServer } from "../parts/editor.js";
import { problemNotices } from "../parts/problems.js";
import { signIn } from "../parts/signin.js";
import { memoryOf, needsAttention, stateOf } from "../parts/state.js";
import { badge, button, empty, heading, table, tabs, tile } from "../parts/widgets.js";

const filters = { all: () => true, running: ({ state }) => state === "ready", attention: needsAttention };
const columns = [["Server", "main"], "State", ["Source", "wide"], ["Tools", "number roomy"], ["Tokens", "number wide"], ["Memory", "number wide"], ["On", "number"]];
const screenful = 30; // rows

export function showServers(root, params, signal) {
  let filter = Object.hasOwn(filters, params.show) ? params.show : "all", mostRows = screenful;
  const search = h("input", { type: "search", placeholder: "Filter servers", "aria-label": "Filter servers", value: params.q, oninput: change });
  const notices = h(".stack"), tiles = h(".tiles"), list = h("div");
  const toolbar = h(".filters", search, tabs("Show", [["all", "All"], ["running", "Running"], ["attention", "Need attention"]], filter, (chosen) => {
    filter = chosen;
    change();
  }));
  const add = () => button("Add a server", addServer, { class: "primary" });
  const addAtTop = add(), listCard = h("section.card", toolbar, list);
  root.append(heading("Servers", "Declared once, for every agent, script and program.", addAtTop), notices, tiles, listCard);

  // Those in trouble come first, then those that run. A row keeps its place, so that none moves under the pointer.
  const ranks = new Map();
  const rank = (server) => ranks.get(server.name) ?? ranks.set(server.name, needsAttention(server) ? 0 : server.state === "ready" ? 1 : 2).get(server.name);
  const inOrder = (a, b) => rank(a) - rank(b); // they come sorted by name

  function change() {
    remember({ q: search.value, show: filter });
    draw();
  }
  function draw() {
    if ((listCard.hidden = !live.status)) return;
    const text = search.value.trim().toLowerCase(), none = servers().length === 0;
    const shown = servers().filter((server) => filters[filter](server) && `${server.name} ${server.endpoint}`.toLowerCase().includes(text)).sort(inOrder);
    addAtTop.hidden = toolbar.hidden = tiles.hidden = none;
    update(notices, problemNotices(live.status));
    update(tiles, summary(live.status));
    if (none) update(list, empty("No servers yet", "Add one here, or bring those of your other agents with `toolpost import`.", add()));
    else update(list, shown.length ? table(columns, shown.slice(0, mostRows).map(row)) : empty("No server matches", "Change the filter to see the others."));
  }
  watch(draw, signal);
  mostRows = Infinity; // laying out the rows below the first screen would delay it
  if (servers().length > screenful) requestAnimationFrame(() => setTimeout(draw));
}

function summary({ servers, listedTokens, allDirectTokens }) {
  const failing = servers.filter(needsAttention).length, instances = servers.flatMap((server) => server.instances ?? []);
  const enabled = servers.filter((server) => server.enabled), unknown = enabled.filter(({ known }) => !known).length;
  const local = instances.filter(({ pid }) => pid).length;
  return [
    tile("Servers", number(servers.length), `${servers.filter(filters.running).length} running${failing ? `, ${failing} in trouble` : ""}`),
    tile("Tools", number(enabled.reduce((sum, { tools }) => sum + tools, 0)), unknown ? `${count(unknown, "server")} not listed yet` : `from ${count(enabled.length, "server")}`),
    tile("Tokens a model sees", compact(listedTokens), `${compact(allDirectTokens)} with all listed`),
    local ? tile("Memory", bytes(memoryOf(instances)), `in ${count(local, "local server")}`) : tile("Memory", "–", "no local server is running"),
  ];
}

function row(server) {
  const { name, endpoint, error, known, defined, overrides = [] } = server, memory = memoryOf(server.instances), dash = () => h("span.muted", "–");
  const failing = error && needsAttention(server) && server.state !== "needs-sign-in";
  return { key: name, cells: [
    [h("a.title.clip", { href: href("servers", { name }) }, name), failing ? h("small.clip.trouble", { title: error }, cause(server)) : h("small.clip.mono", { title: endpoint }, endpoint)],
    [stateOf(server), server.state === "needs-sign-in" && h("small", button("Sign in", () => void signIn(name), { class: "link" }))],
    h("span.badges", { title: [defined, ...overrides].map(place).join("\n") }, badge(defined.scope), overrides.map(({ scope }) => badge(`+ ${scope}`, "info"))),
    known ? h("a", { href: href("tools", { server: name }), "aria-label": `${count(server.tools, "tool")} of ${name}` }, number(server.tools)) : dash(),
    known ? compact(server.tokens) : dash(),
    memory ? bytes(memory) : dash(),
    enableSwitch(server),
  ] };
}

// cause leaves out the place and the name with which an error begins, as a row has room for few words.
const cause = ({ name, error }) => error.split(`server "${name}"`).slice(1).join(name).replace(/^( is unavailable)?:? /, "") || error;
