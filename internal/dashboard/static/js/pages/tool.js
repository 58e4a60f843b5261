// One tool: its rules, its form and its result.
import { Fault, op } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { flaw, indent, object } from "../lib/rawjson.js";
import { schemaForm } from "../parts/form.js";
import { runner } from "../parts/runner.js";
import { clipped, tree } from "../parts/tree.js";
import { badge, busy, button, copy, done, failure, field, select, tabs, toast } from "../parts/widgets.js";

const choices = {
  exposure: [["direct", "direct: listed to models"], ["deferred", "deferred: found by search"], ["codemode", "codemode: only in scripts"], ["hidden", "hidden: only for people"], ["auto", "as its server decides"]],
  permission: [["auto", "auto: depends on the route"], ["allow", "allow: never ask"], ["ask", "ask: a person approves"], ["deny", "deny: nobody may call it"]],
};

export async function toolDetail(tool, signal, redraw) {
  const input = argumentsInput(await schemaForm(tool.inputSchema, signal), tool), command = h("div");
  const params = () => [["name", JSON.stringify(tool.id)], ["arguments", input.read()]];
  const copyCommand = async () => {
    const line = await op("tools.command", object([...params(), ["schema", tool.inputSchema]]));
    fill(command, h("pre.command", line));
    await copy(line);
  };
  return [
    h("header.stack", h(".bar", h("h2", tool.id), tool.readOnly && badge("read-only", "good"), !tool.available && badge("server unavailable", "bad")),
      tool.description && h("p.text", clipped(tool.description, 700)),
      h(".pair", field("Exposure", rule(tool, "exposure", redraw)), field("Permission", rule(tool, "permission", redraw)))),
    runner({ label: "Call", method: "tools/call", params, signal, body: [input.element, command], buttons: button("Copy as a shell command", copyCommand) }),
  ];
}

// rule shows what applies, which may not be what was chosen: another rule can come first.
function rule(tool, key, redraw) {
  const change = async () => {
    try {
      const { exposure, permission, warnings } = await op("tools.rule", { server: tool.server, tool: tool.name, [key]: control.value });
      Object.assign(tool, { exposure, permission });
      done(`The ${key} of ${tool.id} is ${tool[key]}`, warnings);
      redraw();
    } finally {
      control.value = tool[key];
    }
  };
  const onkeydown = (event) => { // on a closed list, a key would save each option that it passes
    if (!/^(Arrow.*|Page.*|Home|End|\w)$/.test(event.key) || event.ctrlKey || event.metaKey || !control.showPicker) return;
    event.preventDefault();
    control.showPicker();
  };
  const control = select({ name: key, onkeydown, onchange: () => busy(control, change, (error) => toast(failure(error), 12)) }, choices[key], tool[key]);
  return control;
}

// argumentsInput is the form and the raw JSON, as two views of one value.
function argumentsInput(form, { inputSchema, outputSchema }) {
  const raw = h("textarea.mono", { name: "arguments", rows: 5, spellcheck: "false", "aria-label": "Arguments as JSON" }), body = h(".stack"), problem = h("div", { role: "alert" });
  const views = {
    form: () => (form.empty ? h("p.muted", "This tool declares no arguments.") : form.element),
    json: () => raw,
    schema: () => [tree(inputSchema ?? "{}"), outputSchema && h("figure", h("figcaption", "Output"), tree(outputSchema))],
  };
  let editing = "form";

  function read(partial) {
    if (editing === "form") return form.read(partial);
    const text = raw.value.trim() || "{}", why = text[0] === "{" ? flaw(text) : 'write an object such as {"path": "a.txt"}';
    if (why) throw new Fault({ message: "The arguments are not a JSON object", hint: why });
    return text;
  }
  function show(view) {
    try {
      if (view === "json" && editing === "form") raw.value = indent(read(true));
      if (view === "form" && editing === "json") form.write(read());
    } catch (error) {
      fill(problem, failure(error));
      return false;
    }
    if (view !== "schema") editing = view;
    fill(problem);
    fill(body, views[view]());
  }
  show("form");
  return { read, element: [h(".bar", h("h3.grow", "Arguments"), tabs("View of the arguments", [["form", "Form"], ["json", "JSON"], ["schema", "Schema"]], "form", show)), body, problem] };
}
