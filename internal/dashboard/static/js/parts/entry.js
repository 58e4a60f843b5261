// The form for one server's entry. What is not touched reads back as it was given.
import { Fault } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { flaw } from "../lib/rawjson.js";
import { field, select, tabs } from "./widgets.js";

const expressions = "Saved as typed. ${VAR} and ${secret:NAME} keep a credential out of the file.";

// mask stands for a value that toolpost withholds from the page. Sent back unchanged, it keeps that value.
const mask = "[redacted-by-toolpost]";

// The keys that have a field, for each kind of entry. Any other key is shown as JSON.
const keysOf = { program: ["command", "args", "env", "cwd"], remote: ["url", "type", "headers"], override: ["env", "headers"] };
const commonKeys = ["description", "permission", "exposure", "share"];

export function entryForm(entry) {
  let kind = entry.url !== undefined ? "remote" : entry.command !== undefined ? "program" : "override";
  const saysStdio = kind === "program" && entry.type === "stdio";
  const hasField = (key) => [...keysOf[kind], ...commonKeys].includes(key) || (key === "type" && saysStdio);
  const pick = (wanted) => Object.fromEntries(Object.entries(entry).filter(([key]) => hasField(key) === wanted));
  const { type, command, args = [], env = {}, cwd, url, headers = {}, description, permission, exposure, share } = pick(true), others = pick(false);

  function text(attributes, given) {
    const input = h("input", { spellcheck: "false", ...attributes });
    if (given === mask) input.placeholder = "Saved, and not shown";
    else input.value = given ?? "";
    const shown = input.value; // an input drops line ends
    input.read = () => (input.value === shown ? given : input.value || undefined);
    return input;
  }
  function choice(name, values, given) {
    const control = select({ name }, [["", "default"], ...new Set([...values, given].filter(Boolean))], given);
    control.read = () => control.value || undefined;
    return control;
  }
  function pairs(noun, given) {
    const list = rows(noun, Object.entries(given), ([name, value] = []) =>
      [text({ "aria-label": `${noun} name`, placeholder: "Name" }, name), text({ "aria-label": `${noun} value`, placeholder: "Value" }, value)]);
    list.read = () => unlessEmpty(Object.fromEntries(list.values().map(([name = "", value = ""]) => [name, value])));
    return list;
  }

  const words = rows("Argument", args, (word) => [text({ "aria-label": "Argument", placeholder: "One argument a row" }, word)]);
  words.read = () => unlessEmpty(words.values().flat());
  const program = { command: text({ name: "command", placeholder: "npx", required: true }, command), args: words, env: pairs("Variable", env), cwd: text({ name: "cwd", placeholder: "The workspace" }, cwd) };
  const remote = { url: text({ name: "url", placeholder: "https://mcp.example.com/mcp", required: true }, url), type: choice("type", ["http", "sse", "ws"], saysStdio ? "" : type), headers: pairs("Header", headers) };
  const common = {
    description: text({ name: "description" }, description),
    permission: choice("permission", ["auto", "allow", "ask", "deny"], permission),
    exposure: choice("exposure", ["auto", "direct", "deferred", "codemode", "hidden"], exposure),
    share: choice("share", ["session", "project", "user"], share),
  };
  const more = h("textarea.mono", { name: "others", rows: 3, spellcheck: "false", placeholder: '{"timeoutMs": 120000}' });
  more.value = unlessEmpty(others) ? JSON.stringify(others, null, 2) : "";

  const group = (label, list, help) => h(".field", { role: "group", "aria-label": label }, h("span", label), list, help && h("small", help));
  const views = {
    program: () => [field("Command", program.command), group("Arguments", words), group("Environment", program.env, expressions), field("Folder", program.cwd)],
    remote: () => [h(".pair.uneven", field("URL", remote.url), field("Transport", remote.type)), group("Headers", remote.headers, expressions)],
    override: () => [group("Environment", program.env, expressions), group("Headers", remote.headers)],
  };
  const kinds = {
    program: () => ({ type: saysStdio ? type : undefined, ...readAll(program) }),
    remote: () => readAll(remote),
    override: () => readAll({ env: program.env, headers: remote.headers }),
  };
  const connection = h(".stack");
  const show = (chosen) => fill(connection, views[(kind = chosen)]());
  show(kind);

  const element = h(".stack",
    kind !== "override" && tabs("Kind of server", [["program", "Local program"], ["remote", "Remote URL"]], kind, show), connection,
    h("details", { open: Boolean(unlessEmpty(others) || description || permission || exposure || share) }, h("summary", "More settings"), h(".stack",
      field("Description", common.description),
      h(".trio", field("Permission", common.permission), field("Exposure", common.exposure), field("Sharing", common.share)),
      field("Other keys, as JSON", more))));

  function read() {
    const rest = more.value.trim() || "{}", why = rest[0] === "{" ? flaw(rest) : "write an object";
    if (why) throw new Fault({ message: "The other keys are not a JSON object", hint: why });
    return { ...kinds[kind](), ...readAll(common), ...JSON.parse(rest) };
  }
  return { element, read };
}

const readAll = (controls) => Object.fromEntries(Object.entries(controls).map(([name, control]) => [name, control.read()]));

const unlessEmpty = (collection) => (Object.keys(collection).length ? collection : undefined);

// rows is a list of inputs that always ends in an empty row.
function rows(noun, items, inputsOf) {
  const list = h(".rows");
  const read = (row) => [...row.querySelectorAll("input")].map((input) => input.read());
  const filled = (row) => read(row).some((value) => value !== undefined);
  const add = (item) => {
    const remove = () => {
      row.nextSibling.firstChild.focus();
      row.remove();
    };
    const row = h(".row", inputsOf(item), h("button.quiet", { type: "button", "aria-label": `Remove this ${noun.toLowerCase()}`, onclick: remove }, "×"));
    list.append(row);
  };
  for (const item of [...items, undefined]) add(item);
  list.oninput = () => filled(list.lastChild) && add();
  list.values = () => [...list.children].filter(filled).map(read);
  return list;
}
