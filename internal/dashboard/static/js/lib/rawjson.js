// Takes JSON apart as text. JSON.parse rounds big integers and reorders keys, so arguments
// and results never pass through it. The input must be valid JSON.

// tokens yields the start and end of each token.
function* tokens(text) {
  const next = /[{}[\],:"]|[^\s{}[\],:"]+/g;
  for (let match; (match = next.exec(text)); ) {
    if (match[0] === '"') next.lastIndex = endOfString(text, match.index);
    yield [match.index, next.lastIndex];
  }
}

function endOfString(text, start) {
  for (let quote = text.indexOf('"', start + 1); quote >= 0; quote = text.indexOf('"', quote + 1)) {
    let before = quote;
    while (text[before - 1] === "\\") before--;
    if ((quote - before) % 2 === 0) return quote + 1;
  }
  return text.length;
}

// elements returns the values in an array or, in turn, the names and values in an object.
export function elements(text = "") {
  const found = [];
  let depth = 0, opened;
  for (const [start, end] of tokens(text)) {
    const c = text[start];
    if (c === "{" || c === "[") {
      if (++depth === 2) opened = start;
    } else if (c === "}" || c === "]") {
      if (depth-- === 2) found.push(text.slice(opened, end));
    } else if (depth === 1 && c !== "," && c !== ":") {
      found.push(text.slice(start, end));
    }
  }
  return found;
}

// members returns an object's [name, value] pairs, in order.
export function members(text = "") {
  const parts = text.trimStart()[0] === "{" ? elements(text) : [];
  return parts.flatMap((part, i) => (i % 2 ? [[JSON.parse(parts[i - 1]), part]] : []));
}

// get follows names down through objects, and returns undefined where one is missing.
export function get(text, ...path) {
  return path.reduce((value, wanted) => members(value).findLast(([name]) => name === wanted)?.[1], text);
}

// object is the inverse of members. It leaves out values that are undefined.
export function object(pairs) {
  return `{${pairs.filter(([, value]) => value !== undefined).map(([name, value]) => `${JSON.stringify(name)}:${value}`).join(",")}}`;
}

export function indent(text) {
  let out = "", depth = 0, previous = "";
  for (const [start, end] of tokens(text)) {
    const token = text.slice(start, end), opened = previous === "{" || previous === "[", closes = token === "}" || token === "]";
    depth += opened - closes;
    if (opened !== closes || previous === ",") out += "\n" + "  ".repeat(depth);
    out += token === ":" ? ": " : token;
    previous = token;
  }
  return out;
}

// flaw says why text is not JSON, or returns "".
export function flaw(text) {
  try {
    JSON.parse(text);
    return "";
  } catch (error) {
    return error.message;
  }
}

// isContainer reports whether any text is a JSON object or array.
export const isContainer = (text) => /^\s*[[{]/.test(text) && !flaw(text);
