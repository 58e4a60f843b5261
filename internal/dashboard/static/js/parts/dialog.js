// Modal dialogs.
import { fill, h } from "../lib/dom.js";
import { busy, failure } from "./widgets.js";

// openDialog shows body in a form. Its submit, {label, action, danger}, closes it unless the
// action fails. It returns the element, whose signal ends when it closes.
export function openDialog({ title, body, submit, buttons, cancel = "Cancel", wide }) {
  const closed = new AbortController(), problem = h("div", { role: "alert" });
  const primary = submit && h("button", { class: submit.danger ? "danger solid" : "primary" }, submit.label);
  const onsubmit = (event) => {
    event.preventDefault();
    if (!submit) return;
    busy(primary, async () => {
      fill(problem);
      await submit.action();
      dialog.close();
    }, dialog.report);
  };
  const dialog = h("dialog", { class: wide && "wide", "aria-label": title },
    h("form", { onsubmit, autocomplete: "off" }, h("h2", title), h(".body.stack", body), problem,
      h("footer.actions", h("button", { type: "button", onclick: () => dialog.close() }, cancel), buttons, primary)));
  dialog.signal = closed.signal;
  dialog.report = (error) => fill(problem, failure(error));
  dialog.onclose = () => {
    closed.abort();
    dialog.remove();
  };
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}
