// Signing in to a remote server, and out.
import { isAbort, op } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { refresh } from "../lib/live.js";
import { openDialog } from "./dialog.js";
import { button, copy, done, field, notice, outsideLink } from "./widgets.js";

export async function signIn(name, force = false) {
  const pasted = h("input", { name: "redirect", type: "url", required: true, spellcheck: "false", placeholder: "http://127.0.0.1:…/callback?code=…" });
  const body = h(".stack", h("p.muted", "Contacting the server…"));
  const started = op("login.start", { name, force });
  const dialog = openDialog({ title: `Sign in to ${name}`, body, submit: { label: "Finish", action: async () => {
    await op("login.paste", { id: (await started).id, url: pasted.value.trim() });
    await finished;
  } } });

  async function follow() {
    const { id, url, state } = await started;
    if (dialog.signal.aborted) return id && op("login.cancel", { id });
    if (url) {
      const link = outsideLink(url, `Continue at ${new URL(url).host}`, { class: "button primary" });
      fill(body, h("p", "Sign in on the provider's page; this dialog then closes by itself."), h(".actions", link, button("Copy the link", () => copy(url))),
        field("Or paste the address where the browser ended up", pasted, "For a browser that cannot reach this machine, as over SSH."));
      link.focus();
    }
    if (id) await op("login.await", { id }, dialog.signal); // giving this up cancels the login
    dialog.close();
    done(state === "not-needed" ? `${name} asks for no sign-in` : `Signed in to ${name}`);
    op("servers.reload", { name }).then(refresh, () => {}); // the server's state shows a failure
  }
  const finished = follow();
  try {
    await finished;
  } catch (error) {
    if (isAbort(error)) return;
    fill(body);
    dialog.querySelector("footer .primary").remove();
    dialog.report(error);
  }
}

// failureOrSignIn shows a failure, with a button when signing in would mend it.
export function failureOrSignIn({ message, hint, signInTo }) {
  return signInTo ? notice("warn", message, "", button("Sign in", () => void signIn(signInTo, true))) : notice("bad", message, hint);
}

export async function signOut(name) {
  const { signedIn } = await op("auth.logout", { name });
  done(`Signed out of ${name}`, signedIn ? ["it still sends a credential that its entry names"] : []);
  await refresh();
}
