// How a server's state looks.
import { h } from "../lib/dom.js";

const looks = {
  ready: ["Running", "good"],
  idle: ["Idle", ""],
  connecting: ["Starting", "info"],
  reconnecting: ["Reconnecting", "bad"],
  "needs-sign-in": ["Needs sign-in", "warn"],
  failed: ["Failed", "bad"],
  disabled: ["Disabled", "off"],
};

export function stateOf({ state }) {
  const [label, tone] = looks[state] ?? [state, ""];
  return h("span.state", { class: tone, "data-state": state }, label);
}

export const needsAttention = ({ state }) => ["bad", "warn"].includes(looks[state]?.[1]);

export const memoryOf = (instances = []) => instances.reduce((sum, instance) => sum + (instance.memoryBytes ?? 0), 0);
