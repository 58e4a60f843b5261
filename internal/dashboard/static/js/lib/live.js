// Keeps the state that every page shows up to date.
import { exact, op } from "./api.js";

const visibleMs = 1000, hiddenMs = 5000;
const changes = new EventTarget();

// status and approvals (JSON text) are the last good answers, and failure is why they are not current.
export const live = { status: undefined, approvals: '{"pending":[],"remembered":[]}', failure: undefined };

let asked = 0, shown = 0;

export async function refresh() {
  const turn = ++asked;
  const [status, approvals] = await Promise.allSettled([op("status.glance"), exact("approvals.list")]);
  if (turn < shown) return;
  shown = turn;
  Object.assign(live, { status: status.value ?? live.status, approvals: approvals.value ?? live.approvals, failure: status.reason ?? approvals.reason });
  changes.dispatchEvent(new Event("change"));
}

// firstRefresh is under way while the other modules load.
export const firstRefresh = refresh();

export async function keepFresh() {
  document.addEventListener("visibilitychange", () => document.hidden || refresh());
  for (;;) { // even when it seems gone: a tunnel may come back
    await pause(document.hidden || live.failure?.code === "gone" ? hiddenMs : visibleMs);
    await refresh();
  }
}

// watch draws now, and after each refresh until signal ends.
export function watch(draw, signal) {
  draw();
  changes.addEventListener("change", draw, { signal });
}

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export const servers = () => live.status?.servers ?? [];

// latest returns a source of signals, each of which ends when the next is taken.
export function latest(parent) {
  let current;
  return () => {
    current?.abort();
    current = new AbortController();
    return AbortSignal.any([parent, current.signal]);
  };
}
