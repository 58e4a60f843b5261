// Mistakes in the config, and a project that is not trusted yet.
import { op } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { place } from "../lib/format.js";
import { refresh } from "../lib/live.js";
import { openDialog } from "./dialog.js";
import { button, done, notice, table } from "./widgets.js";

const shown = 5;

export function problemNotices({ project, problems }) {
  const untrusted = project.file && !project.trusted;
  problems = problems.filter(({ hint }) => !(untrusted && hint.includes("toolpost trust")));
  return [
    untrusted && notice("warn", "This project's servers are not trusted yet", `nothing in \`${project.file}\` runs until you have reviewed it`, button("Review…", review)),
    problems.slice(0, shown).map(problemNotice),
    problems.length > shown && notice("warn", `${problems.length - shown} more problems`, "`toolpost doctor` lists them all"),
  ];
}

function problemNotice({ origin, message, hint, warning }) {
  return notice(warning ? "warn" : "bad", message, [hint, origin.file && `\`${place(origin)}\``].filter(Boolean).join("\n"));
}

async function review() {
  const { file, digest, uses, problems } = await op("project.review");
  const rows = uses.map(({ server, kind, value }) => ({ cells: [server ?? "policy", kind, h("code.wrap", value)] }));
  const action = async () => {
    await op("project.trust", { digest });
    done("Trusted the project");
    await refresh();
  };
  openDialog({
    title: "Trust this project?", wide: true, submit: { label: "Trust", action },
    body: [h("p", h("code", file), " would run, contact and read the following as you. You are asked again when it changes."),
      h(".card", table(["Server", "Kind", "Value"], rows)), problems.map(problemNotice)],
  });
}
