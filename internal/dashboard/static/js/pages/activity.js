// The audit trail, with figures and charts.
import { isAbort, op } from "../lib/api.js";
import { fill, h, update } from "../lib/dom.js";
import { bytes, compact, count, duration, moment, number, qualified } from "../lib/format.js";
import { latest, pause, servers } from "../lib/live.js";
import { remember } from "../lib/route.js";
import { columns, meter } from "../parts/charts.js";
import { badge, button, card, empty, failure, heading, select, table, tile } from "../parts/widgets.js";

const ranges = [["1", "Last hour"], ["24", "Last 24 hours"], ["168", "Last 7 days"], ["720", "Last 30 days"], ["all", "All time"]];
const tones = {
  ok: "good", error: "bad", failed: "bad", unknown: "bad", cancelled: "", denied: "warn", pending: "warn", unfinished: "info",
  approved: "good", rejected: "warn", accepted: "good", declined: "warn",
};
const pageSize = 50, busiest = 8, calmMs = 2000;

export async function showActivity(root, params, signal) {
  const text = (name, label) => h("input", { name, type: "search", placeholder: label, "aria-label": label, value: params[name], spellcheck: "false" });
  const names = new Set([...servers().map(({ name }) => name), params.server].filter(Boolean));
  const filters = h("form.filters.loose", { onchange: load, onsubmit: (event) => event.preventDefault() },
    select({ name: "hours", "aria-label": "Period" }, ranges, params.hours ?? "24"),
    select({ name: "server", "aria-label": "Server" }, [["", "All servers"], ...names], params.server),
    select({ name: "outcome", "aria-label": "Outcome" }, [["", "Any outcome"], ...Object.keys(tones)], params.outcome),
    text("tool", "Tool"), text("session", "Session"));
  const figures = h(".stack"), trail = h("div"), next = latest(signal);
  root.append(heading("Activity", "Every call, on every route. Arguments and results are never kept."), filters, figures, trail);

  async function load() {
    const loading = next(), chosen = Object.fromEntries(new FormData(filters)), { hours, ...selection } = chosen;
    const owner = [...names].find((name) => selection.tool.startsWith(`${name}.`)); // the trail shows server.tool
    if (owner) Object.assign(selection, { server: owner, tool: selection.tool.slice(owner.length + 1) });
    const query = () => ({ ...selection, since: hours === "all" ? undefined : new Date(Date.now() - hours * 3_600_000), limit: pageSize });
    const report = (error) => isAbort(error) || fill(trail, failure(error));
    let records = [], older, stats, allServers = false, paged = false;
    remember(chosen);

    function draw() {
      update(figures, stats.total.calls > 0 && [tiles(stats.total), charts(stats), byServer(stats.servers, allServers, () => {
        allServers = !allServers;
        draw();
      })]);
      update(trail, records.length ? card("Trail", h("span.muted", paged ? "Paused while you look back" : "Live"), trailTable(records), older && h("footer", button("Show older", more, { class: "link" })))
        : h(".card", empty("No activity", "No call matches. Calls from agents, the shell and this page appear here as they happen.")));
    }
    async function more() {
      const page = await op("audit.read", { ...query(), cursor: older }, loading);
      [records, older, paged] = [[...records, ...page.records], page.older, true];
      draw();
    }
    async function read() {
      const [page, summary] = await Promise.all([op("audit.read", query(), loading), op("audit.stats", query(), loading)]);
      if (!paged) ({ records, older } = page);
      stats = summary;
      draw();
      return page.follow;
    }
    async function follow(cursor) {
      for (;;) {
        const news = await op("audit.follow", { ...query(), cursor, limit: 1 }, loading);
        cursor = news.records.length ? await read() : news.follow;
        do await pause(calmMs); while (document.hidden && !loading.aborted);
      }
    }
    await read().then((cursor) => void follow(cursor).catch(report), report);
  }
  await load();
}

const latency = (ms) => (ms ? duration(ms) : "–");

function tiles({ calls, errors, refused, p50Ms, p95Ms, p99Ms }) {
  return h(".tiles", tile("Calls", number(calls), `${number(refused)} refused or held`), tile("Errors", number(errors), `${((100 * errors) / calls).toFixed(1)}% of calls`),
    tile("Median latency", latency(p50Ms), "of calls that ran"), tile("95th percentile", latency(p95Ms), `${latency(p99Ms)} at the 99th`));
}

const callParts = ({ calls, errors }) => [[calls - errors, "info"], [errors, "bad"]];

function charts({ total: { series } }) {
  const legend = (...keys) => h(".legend", keys.map(([label, tone]) => h("span", { class: tone }, label)));
  return h(".pair",
    card("Calls", legend(["calls", "info"], ["errors", "bad"]), columns(series, {
      label: "Calls and errors over time", parts: callParts, scale: compact, describe: ({ calls, errors }) => `${count(calls, "call")}, ${count(errors, "error")}`,
    })),
    card("Latency", legend(["mean", "calm"]), columns(series, {
      label: "Mean latency over time", parts: ({ meanMs }) => [[meanMs, "calm"]], scale: duration, describe: ({ meanMs }) => duration(meanMs),
    })));
}

function byServer(all, expanded, toggle) {
  const shown = expanded ? all : all.slice(0, busiest), most = all[0].calls, slowest = Math.max(...shown.map(({ p95Ms }) => p95Ms));
  const row = (of) => ({ key: of.server, cells: [
    h("span.title.clip", of.server || "built in"), meter(callParts(of), most), number(of.calls), h("span", { class: of.errors ? "trouble" : "muted" }, number(of.errors)),
    meter([[of.p50Ms, "calm"], [of.p95Ms - of.p50Ms, "calm faint"]], slowest), latency(of.p50Ms), latency(of.p95Ms),
  ] });
  return card("By server", all.length > busiest && button(expanded ? "Show the busiest" : `Show all ${all.length}`, toggle, { class: "link" }),
    table([["Server", "main"], ["", "gauge wide"], ["Calls", "number"], ["Errors", "number"], ["", "gauge wide"], ["Median", "number"], ["95th", "number roomy"]], shown.map(row)));
}

function trailTable(records) {
  const row = (record) => {
    const { time, kind, server, tool, session, route, decision, rule, outcome, errorCode, durationMs, resultBytes } = record, ran = kind === "call" && durationMs > 0;
    return { cells: [
      h("time.muted", { datetime: time }, moment(time)),
      [h("span.title.clip", qualified(server, tool)), h("small.clip", { title: session }, kind === "call" ? session : `${kind} · ${session}`)],
      route, h("span", { title: rule }, decision), h("span", { title: errorCode }, badge(outcome, tones[outcome])),
      ran ? duration(durationMs) : "–", resultBytes ? bytes(resultBytes) : "–",
    ] };
  };
  return table(["Time", ["Tool", "main"], ["Route", "wide"], ["Decision", "wide"], "Outcome", ["Took", "number roomy"], ["Result", "number wide"]], records.map(row));
}
