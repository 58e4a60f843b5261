// Shows the page that the address names, and what surrounds all pages.
import { isAbort } from "./lib/api.js";
import { fill, h, update } from "./lib/dom.js";
import { firstRefresh, keepFresh, latest, live, servers, watch } from "./lib/live.js";
import { lastName, sentence } from "./lib/format.js";
import { connect, onQuestion } from "./lib/mcp.js";
import { current } from "./lib/route.js";
import { showActivity } from "./pages/activity.js";
import { showApprovals } from "./pages/approvals.js";
import { showPrompts } from "./pages/prompts.js";
import { showResources } from "./pages/resources.js";
import { showServer } from "./pages/server.js";
import { showServers } from "./pages/servers.js";
import { showTools } from "./pages/tools.js";
import { answerQuestion } from "./parts/questions.js";
import { needsAttention } from "./parts/state.js";
import { failure } from "./parts/widgets.js";

// A page is (root, params, signal) => a promise that it is usable. The signal ends when it is left.
const pages = new Map(Object.entries({
  servers: (root, params, signal) => (params.name ? showServer : showServers)(root, params, signal),
  tools: showTools, resources: showResources, prompts: showPrompts, approvals: showApprovals, activity: showActivity,
}));

const main = document.querySelector("main");
const byID = (id) => document.getElementById(id);
const nextVisit = latest(new AbortController().signal);

async function navigate() {
  const signal = nextVisit(), { page, params } = current(), root = h(".page");
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#/${page}` ? "page" : null;
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  main.ariaBusy = true;
  fill(main, root);
  scrollTo(0, 0);
  try {
    await (pages.get(page) ?? showServers)(root, params, signal);
  } catch (error) {
    if (!isAbort(error)) fill(root, failure(error));
  }
  if (!signal.aborted) main.ariaBusy = false;
}

function drawFrame() {
  const waiting = JSON.parse(live.approvals).pending.length, workspace = live.status?.workspace;
  update(byID("waiting"), waiting > 0 && waiting);
  update(byID("failing"), servers().filter(needsAttention).length || null);
  update(byID("workspace"), workspace && [h("small", "Workspace"), h("span", { title: workspace }, lastName(workspace))]);
  update(byID("outage"), live.failure && failure(live.failure));
  document.title = `${waiting ? `(${waiting}) ` : ""}${sentence(current().page)} · toolpost`;
  if (!live.failure) connect().catch(() => {}); // the open socket keeps the dashboard alive; a call reports its own failure
}

function focusSearch(event) {
  const search = main.querySelector("input[type=search]");
  if (event.key === "/" && search && !event.target.closest("input, textarea, select, dialog")) {
    event.preventDefault();
    search.focus();
  }
}

onQuestion(answerQuestion);
byID("skip").onclick = () => main.focus();
addEventListener("keydown", focusSearch);
await firstRefresh;
watch(drawFrame);
let hadStatus = Boolean(live.status);
watch(() => { // a page that opened while the config did not load knows of no server
  if (!hadStatus && (hadStatus = Boolean(live.status)) && !document.querySelector("dialog")) navigate();
});
addEventListener("hashchange", () => {
  navigate();
  main.focus({ preventScroll: true });
});
navigate();
keepFresh();
