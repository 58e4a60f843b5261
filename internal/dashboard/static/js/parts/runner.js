// A form that sends one MCP request, and shows its progress and its result.
import { isAbort } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { request } from "../lib/mcp.js";
import { href } from "../lib/route.js";
import { resultView } from "./result.js";
import { failureOrSignIn } from "./signin.js";
import { busy, failure, notice } from "./widgets.js";

// runner takes params as a function that returns [name, JSON text] pairs.
export function runner({ label, method, params, body, buttons, signal }) {
  const run = h("button.primary", { title: "Ctrl+Enter" }, label), outcome = h(".outcome", { "aria-live": "polite" });

  async function send() {
    const pairs = params(), cancelled = new AbortController(), started = performance.now();
    const meter = h("progress", { "aria-label": "Progress" }), words = h("span.muted.grow", "Running…");
    const onProgress = ({ progress, total, message }) => {
      if (total > 0) Object.assign(meter, { max: total, value: progress });
      fill(words, String(message ?? (total > 0 ? `${progress} of ${total}` : "Running…")));
    };
    const cancel = () => {
      cancelled.abort();
      run.focus();
    };
    fill(outcome, h(".bar", meter, words, h("button", { type: "button", onclick: cancel }, "Cancel")));
    try {
      const raw = await request(method, pairs, { signal: AbortSignal.any([signal, cancelled.signal]), onProgress });
      fill(outcome, resultView(raw, performance.now() - started));
    } catch (error) {
      fill(outcome, explain(error));
    }
    outcome.scrollIntoView({ block: "nearest" });
  }

  const onsubmit = (event) => {
    event.preventDefault();
    busy(run, send, (error) => fill(outcome, failure(error)));
  };
  const onkeydown = ({ key, ctrlKey, metaKey }) => key === "Enter" && (ctrlKey || metaKey) ? form.requestSubmit() : undefined;
  const form = h("form.stack", { onsubmit, onkeydown, autocomplete: "off" }, body, h(".actions", run, buttons), outcome);
  return form;
}

function explain(error) {
  if (isAbort(error)) return notice("warn", "The call was cancelled, and may have run");
  if (error.code !== "approval_pending") return failureOrSignIn(error);
  return notice("warn", "The call has not run", "approve it, then call again", h("a.button", { href: href("approvals") }, "Approvals"));
}
