// The inbox, and the remembered approvals.
import { op } from "../lib/api.js";
import { h, update } from "../lib/dom.js";
import { ago, moment, qualified } from "../lib/format.js";
import { live, refresh, watch } from "../lib/live.js";
import { elements, get, indent } from "../lib/rawjson.js";
import { badge, button, card, done, empty, heading, table } from "../parts/widgets.js";

export function showApprovals(root, _params, signal) {
  const inbox = h(".stack"), grants = h("div");
  root.append(heading("Approvals", "Approving runs nothing: it lets that caller repeat that exact call, once."), inbox, card("Remembered", null, grants));
  watch(() => {
    const pending = elements(get(live.approvals, "pending")), { remembered } = JSON.parse(live.approvals);
    update(inbox, pending.length ? pending.map(waiting) : h(".card", empty("Nothing is waiting", "A call appears here when it needs a person and its agent cannot ask one.")));
    update(grants, remembered.length ? table([["Tool", "main"], "Allowed", ["", "number"]], remembered.map(grant)) : h("p.muted.inset", "Tools that you always allow are listed here, and can be revoked."));
  }, signal);
}

const act = (name, input, message) => async () => {
  await op(name, input);
  done(message);
  await refresh();
  document.querySelector("main").focus({ preventScroll: true }); // never the next call's button
};

function waiting(raw) {
  const { id, server, tool, subject, session, created, expires, shortened, onceOnly } = JSON.parse(raw), name = qualified(server, tool);
  const given = get(raw, "arguments") ?? "{}";
  return h("article.card.request.stack", { "data-key": id, "aria-label": name },
    h("div", h(".bar", h("h2", name), subject && badge(subject), shortened && badge("arguments shortened", "warn")),
      h("p.muted", `Asked by ${session}, ${ago(created)} · expires ${moment(expires, false)} · `, h("code", id))),
    h("pre", { tabindex: 0 }, shortened ? JSON.parse(given) : indent(given)),
    h(".actions",
      button("Approve once", act("approvals.approve", { id }, `Approved ${name}; its caller may now repeat the call`), { class: "primary" }),
      !onceOnly && button("Always allow", act("approvals.approve", { id, always: true }, `Approved ${name}, and remembered it`)),
      button("Reject", act("approvals.reject", { name: id }, `Rejected ${name}`), { class: "danger" })));
}

function grant({ id, server, tool, subject, granted }) {
  const name = qualified(server, tool);
  return { key: id, cells: [[h("span.title.clip", name), subject && h("small.clip", subject)], ago(granted),
    button("Revoke", act("approvals.revoke", { name: id }, `Revoked ${name}`), { "aria-label": `Revoke ${name}` })] };
}
