// Runs control operations.
import { get } from "./rawjson.js";

// key proves that this browser opened the link. It comes with that first page alone, and is
// kept in storage of this origin, which unlike a cookie is not shared with other ports.
export const key = takeKey();

function takeKey() {
  const meta = document.querySelector("meta[name=key]");
  meta.remove();
  history.replaceState(null, "", "/" + location.hash);
  if (meta.content) setTimeout(() => localStorage.setItem("key", meta.content)); // opening the storage would hold up the first request
  return meta.content || (localStorage.getItem("key") ?? "none");
}

// Fault is an error with a next step.
export class Fault extends Error {
  constructor({ message, hint, code, signInTo }) {
    super(message);
    Object.assign(this, { hint, code, signInTo });
  }
}

export const isAbort = (error) => error?.name === "AbortError";

// exact runs an operation, and returns its output as JSON text. Input may be JSON text too.
export async function exact(name, input = {}, signal = undefined) {
  const body = typeof input === "string" ? input : JSON.stringify(input);
  let answer;
  try {
    const response = await fetch(`/api/${name}`, { method: "POST", headers: { Authorization: `Bearer ${key}` }, body, signal });
    if (response.ok) answer = await response.text();
  } catch (error) {
    if (isAbort(error)) throw error;
  }
  if (!answer) throw new Fault({ code: "gone", message: "This dashboard has ended, or cannot be reached", hint: "run `toolpost dashboard` to open a new one" });
  if (answer.startsWith('{"error"')) throw new Fault(JSON.parse(answer).error);
  return get(answer, "output");
}

// op is exact for output that holds no one's arguments or results.
export const op = async (name, input, signal) => JSON.parse(await exact(name, input, signal));
