// Sets up the globals of a script, and returns the function through which
// child.go delivers the code and then each answer.
(function (maxConcurrency, orderKey, RUN, REJECTED, CALL, SEARCH, DESCRIBE, LOG, RETURNED, THREW) {
  "use strict";
  const { send, markInexact, eval: evaluate } = globalThis;
  const { parse, stringify, rawJSON } = JSON;
  delete globalThis.send;
  delete globalThis.markInexact;

  // JSON that keeps its digits and key order. What a JavaScript value cannot
  // hold is remembered beside the object that it was read into.
  const spellings = new WeakMap(); // object → key → how its number was written
  const orders = new WeakMap(); // object → its keys as they were written
  let remembered = false;

  function remember(key, value, context) {
    if (key === orderKey) {
      orders.set(this, value);
      return undefined;
    }
    if (typeof value !== "number") return value;
    const source = context.source;
    if (!Number.isSafeInteger(value) && /^-?\d+$/.test(source)) return BigInt(source);
    if (source !== undefined && source !== String(value)) {
      if (!spellings.has(this)) spellings.set(this, new Map());
      spellings.get(this).set(key, source);
    }
    return value;
  }

  function recall(key, value) {
    if (typeof value === "number") {
      const source = spellings.get(this)?.get(key);
      return source !== undefined && Object.is(Number(source), value) ? rawJSON(source) : value;
    }
    if (!orders.has(value)) return value;
    const kept = orders.get(value).filter((name) => Object.hasOwn(value, name));
    const ordered = new Proxy(value, { ownKeys: () => [...new Set([...kept, ...Reflect.ownKeys(value)])] });
    spellings.set(ordered, spellings.get(value));
    return ordered;
  }

  function decode(text, inexact) {
    remembered ||= inexact;
    return inexact ? parse(text, remember) : parse(text);
  }

  const encode = (value, space) => stringify(value, remembered ? recall : undefined, space);

  // Most tools answer with JSON inside a text, so a script's own JSON gets the same care.
  JSON.parse = (text, reviver) => {
    if (reviver) return parse(text, reviver);
    const marked = markInexact(`${text}`);
    return decode(marked ?? text, marked !== null);
  };
  JSON.stringify = (value, replacer, space) => (replacer ? stringify(value, replacer, space) : encode(value, space));
  BigInt.prototype.toJSON = function () {
    return rawJSON(`${this}`);
  };
  Object.defineProperty(Error.prototype, "toJSON", {
    value() {
      return { name: this.name, message: this.message, ...this };
    },
    writable: true,
    configurable: true,
  });

  // Requests are numbered as they are made, and sent in that order.
  const requests = new Map();
  let made = 0;
  let sent = 0;
  let inFlight = 0;
  let returned = false;

  function request(kind, name, args) {
    const error = new Error(); // made now, while the stack has the script's line
    return new Promise((resolve, reject) => {
      const body = encode(args ?? {});
      if (body?.[0] !== "{") throw new TypeError(`the arguments of ${kind === CALL ? name : "searchTools"} must be an object`);
      requests.set(made++, { kind, name: `${name}`, body, error, resolve, reject });
      sendWaiting();
    });
  }

  function sendWaiting() {
    while (sent < made && inFlight < maxConcurrency) {
      const id = sent++;
      const waiting = requests.get(id);
      try {
        send(waiting.kind, id, waiting.name, waiting.body);
        inFlight++;
      } catch (refusal) {
        requests.delete(id);
        waiting.reject(toolError(waiting, { message: refusal?.message, code: "limit", hint: "split the work", retryable: false, ran: "no" }));
      }
    }
  }

  const toolError = ({ error }, fault) => Object.assign(error, { name: "ToolError" }, fault);

  function answer(id, value, rejected) {
    const answered = requests.get(id);
    requests.delete(id);
    inFlight--;
    sendWaiting();
    if (!rejected) return answered.resolve(value);
    if (returned) log(`[${answered.name} failed after the script had returned: ${value.message}]`);
    answered.reject(toolError(answered, value));
  }

  function show(value) {
    if (typeof value !== "object" || value === null || value instanceof Error || value instanceof RegExp) return String(value);
    if (value instanceof Promise) return "[Promise: is an await missing?]";
    try {
      return encode(value instanceof Map || value instanceof Set ? [...value] : value);
    } catch {
      return Object.prototype.toString.call(value); // it has a cycle
    }
  }

  const log = (...values) => void send(LOG, 0, "", values.map(show).join(" "));

  Object.assign(globalThis, {
    console: { log, info: log, warn: log, error: log, debug: log },
    searchTools: (query, options) => request(SEARCH, query, options),
    describeTool: (name) => request(DESCRIBE, name),
    // The language itself looks up then and toJSON, on any value.
    tools: new Proxy({}, {
      get: (_, name) => (typeof name === "symbol" || name === "then" || name === "toJSON" ? undefined : (args) => request(CALL, name, args)),
      ownKeys() {
        throw new TypeError("tools cannot be listed; find them with await searchTools(query)");
      },
    }),
  });

  // fail reports an exception. An empty report means that memory ran out.
  // QuickJS throws null when it cannot even make that error, but so can a script.
  function fail(error, code) {
    if (error === null) return send(THREW, 0, "", "null");
    if (error instanceof InternalError && error.message === "out of memory") return send(THREW, 0, "", "");
    // JSON.parse puts a place in its own text on top of the stack.
    const line = Math.min(/<input>:(\d+)(?!.*\n\s*at parse \(native)/.exec(error?.stack)?.[1] ?? 0, code.split("\n").length);
    const text = (value) => (typeof value === "string" ? value : "");
    const dotted = error instanceof TypeError && /\btools\.(\w+)\.(\w+)\(/.exec(code.split("\n")[line - 1] ?? "");
    const hint = dotted ? `write tools.${dotted[1]}__${dotted[2]}(…)` : text(error?.hint);
    send(THREW, 0, "", stringify({ line, message: show(error).slice(0, 4000), hint, approvalId: text(error?.approvalId) }));
  }

  async function run(code) {
    try {
      // The code starts on the first line, so that line numbers are its own.
      const value = await evaluate(`(async () => {${code}\n})`)();
      send(RETURNED, 0, "", encode(value) ?? "null");
      returned = true;
    } catch (error) {
      fail(error, code);
    }
  }

  return function step(kind, id, name, body, inexact) {
    let value;
    try {
      value = decode(body, inexact);
    } catch (error) {
      return void fail(error, "");
    }
    if (kind !== RUN) return void answer(id, value, kind === REJECTED);
    globalThis.args = value;
    run(name);
  };
});
