// The page's MCP client. Parameters and results are JSON text.
import { Fault, key } from "./api.js";
import { get, object } from "./rawjson.js";

const hello = JSON.stringify({
  protocolVersion: "2025-11-25",
  capabilities: { elicitation: { form: {}, url: {} } },
  clientInfo: { name: "toolpost-dashboard", version: "1" },
});

const calls = new Map(); // by id
const questions = new Map(); // by id, what withdraws each
let lastID = 0, opening, answer;

// onQuestion sets what answers an elicitation: (params, signal) => result.
export function onQuestion(handler) {
  answer = handler;
}

// connect opens the socket, unless it is open.
export function connect() {
  return (opening ??= new Promise((resolve, reject) => {
    const socket = new WebSocket(`ws://${location.host}/mcp`, ["mcp", key]);
    socket.binaryType = "arraybuffer";
    socket.onopen = () => {
      send(socket, { id: ++lastID, method: "initialize" }, ["params", hello]);
      send(socket, { method: "notifications/initialized" });
      resolve(socket);
    };
    socket.onmessage = ({ data }) => receive(socket, new TextDecoder().decode(data));
    socket.onclose = () => {
      opening = undefined;
      reject(new Fault({ message: "Cannot reach toolpost, so nothing was sent", hint: "run `toolpost dashboard` again" }));
      const lost = new Fault({ message: "The connection was lost, and the call may have run", hint: "check whether it took effect before repeating it" });
      for (const call of calls.values()) call.reject(lost);
      for (const question of questions.values()) question.abort();
    };
  }));
}

function send(socket, plain, ...raw) {
  const head = Object.entries({ jsonrpc: "2.0", ...plain }).map(([name, value]) => [name, JSON.stringify(value)]);
  if (socket.readyState === WebSocket.OPEN) socket.send(object([...head, ...raw]));
}

// request sends params, given as [name, JSON text] pairs, and returns the result.
export async function request(method, params, { signal, onProgress }) {
  const socket = await connect(), id = ++lastID;
  signal.throwIfAborted();
  const cancel = () => {
    send(socket, { method: "notifications/cancelled", params: { requestId: id } });
    calls.get(id).reject(signal.reason);
  };
  signal.addEventListener("abort", cancel);
  try {
    return await new Promise((resolve, reject) => {
      calls.set(id, { resolve, reject, onProgress });
      send(socket, { id, method }, ["params", object([...params, ["_meta", JSON.stringify({ progressToken: id })]])]);
    });
  } finally {
    signal.removeEventListener("abort", cancel);
    calls.delete(id);
  }
}

function receive(socket, text) {
  const { id, method, params, error } = JSON.parse(text);
  if (!method) {
    if (error) calls.get(id)?.reject(new Fault(error.data?.["toolpost/error"] ?? error));
    else calls.get(id)?.resolve(get(text, "result"));
  } else if (method === "notifications/progress") {
    calls.get(params.progressToken)?.onProgress(params);
  } else if (method === "notifications/cancelled") {
    questions.get(params.requestId)?.abort();
  } else if (method === "elicitation/create") {
    ask(socket, id, get(text, "params"));
  } else if (id !== undefined) {
    send(socket, method === "ping" ? { id, result: {} } : { id, error: { code: -32601, message: "Method not found" } });
  }
}

async function ask(socket, id, params) {
  const question = new AbortController();
  questions.set(id, question);
  try {
    const result = await answer(params, question.signal);
    if (!question.signal.aborted) send(socket, { id }, ["result", result]);
  } catch (error) {
    send(socket, { id, error: { code: -32603, message: error.message } });
  } finally {
    questions.delete(id);
  }
}
