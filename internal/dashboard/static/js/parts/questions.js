// Puts an elicitation to the person: the gate's request for approval, or a server's own question.
import { op } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { qualified } from "../lib/format.js";
import { get, indent, object } from "../lib/rawjson.js";
import { openDialog } from "./dialog.js";
import { schemaForm } from "./form.js";
import { button, outsideLink } from "./widgets.js";

export async function answerQuestion(params, signal) {
  const { message, mode, url, requestedSchema, _meta: meta = {} } = JSON.parse(params);
  const approval = meta["toolpost/approval"];
  let dialog, result = '{"action":"cancel"}';
  const answer = (action, content) => {
    result = object([["action", `"${action}"`], ["content", content]]);
    dialog.close();
  };

  if (approval) {
    const { enum: choices, enumNames: labels } = requestedSchema.properties.decision;
    const choose = (decision, i) => button(labels[i], () => answer("accept", JSON.stringify({ decision })), { class: i === 0 && "primary" });
    dialog = openDialog({
      title: `Run ${qualified(approval.server, approval.tool)}?`, cancel: "Later", wide: true, buttons: choices.map(choose).reverse(),
      body: [h("p.muted", "The policy asks a person about this tool."), h("pre", indent(get(params, "_meta", "toolpost/approval", "arguments") ?? "{}"))],
    });
  } else {
    const form = mode === "url" ? undefined : await schemaForm(get(params, "requestedSchema"), signal);
    form?.write(form.defaults);
    const accept = async () => {
      const content = form?.read();
      if (content) await op("tools.check", object([["schema", get(params, "requestedSchema")], ["arguments", content]]));
      answer("accept", content);
    };
    dialog = openDialog({
      title: `${meta["toolpost/server"] ?? "A server"} asks`, body: [h("p.text", String(message ?? "")), form?.element ?? outsideLink(String(url), String(url))],
      buttons: button("Decline", () => answer("decline")), submit: { label: form ? "Send" : "Done", action: accept },
    });
  }
  signal.addEventListener("abort", () => dialog.close());
  await new Promise((resolve) => dialog.signal.addEventListener("abort", resolve));
  return result;
}
