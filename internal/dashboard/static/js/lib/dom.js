// Builds and updates elements. Strings only ever become text nodes or attribute values.

// h("a.button", {href}, "text") makes an element. The attributes are optional, and
// children that are null, false or "" are left out.
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (name === "style") element.style.cssText = value; // the content security policy forbids the attribute
    else if (name.startsWith("aria-") && value != null) element.setAttribute(name, value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  if (classes.length) element.classList.add(...classes);
  return fill(element, children);
}

// fill replaces an element's children.
export function fill(element, ...children) {
  element.replaceChildren(...nodes(children));
  return element;
}

function nodes(children) {
  return children.flat(Infinity).filter((child) => child || child === 0)
    .map((child) => (child instanceof Node ? child : document.createTextNode(inert(String(child)))));
}

// inert shows the characters that could hide or reorder text.
function inert(text) {
  return text.replaceAll("\r\n", "\n").replace(/[\0-\x08\x0b-\x1f]/g, (c) => String.fromCharCode(0x2400 + c.charCodeAt(0)))
    .replace(/\p{Bidi_Control}/gu, "\ufffd");
}

// update is fill for what is redrawn while someone uses it: it changes only what differs, so
// focus and selection stay. An element with a data-key is never reused for another key.
export function update(element, ...children) {
  const keyOf = (node, i) => `${node.nodeName} ${node.dataset?.key ?? i}`;
  const old = new Map([...element.childNodes].map((node, i) => [keyOf(node, i), node]));
  const wanted = nodes(children).map((node, i) => {
    const key = keyOf(node, i), kept = old.get(key);
    old.delete(key);
    return kept ? patch(kept, node) : node;
  });
  for (const node of old.values()) node.remove();
  wanted.forEach((node, i) => element.childNodes[i] === node || element.insertBefore(node, element.childNodes[i] ?? null));
}

function patch(old, node) {
  if (old === node) return old;
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== node.data) old.data = node.data;
    return old;
  }
  for (const { name } of [...old.attributes]) {
    if (!node.hasAttribute(name) && name !== "aria-busy") old.removeAttribute(name);
  }
  for (const { name, value } of node.attributes) {
    if (old.getAttribute(name) === value) continue;
    if (name === "style") old.style.cssText = value;
    else old.setAttribute(name, value);
  }
  old.onclick = node.onclick;
  update(old, [...node.childNodes]);
  return old;
}
