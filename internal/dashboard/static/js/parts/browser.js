// A searchable list beside the details of one item, for tools, resources and prompts.
import { isAbort } from "../lib/api.js";
import { fill, h, update } from "../lib/dom.js";
import { count, number } from "../lib/format.js";
import { latest } from "../lib/live.js";
import { remember } from "../lib/route.js";
import { failureOrSignIn } from "./signin.js";
import { button, empty, failure, select } from "./widgets.js";

export const pageSize = 50;

// browse shows what source describes, and returns a function that loads the list again.
//   noun, servers          the options of the server filter
//   load(query, signal)    {items, total}, for {text, server, offset}; an item has an id
//   row(item), detail(item, signal, redraw), and optionally find(id) for an item that is not in the list
export async function browse(root, params, signal, source) {
  const search = h("input", { type: "search", placeholder: `Search ${source.noun}s`, "aria-label": `Search ${source.noun}s`, value: params.q, oninput: () => load() });
  const server = select({ "aria-label": "Server", onchange: () => load() }, source.servers, params.server);
  const list = h(".list", { onkeydown: moveFocus }), footer = h("footer"), detail = h("section.card.detail", { tabindex: -1, "aria-label": "Details" });
  const split = h(".split", h("section.card.index", h(".filters", search, server), list, footer), detail);
  const nextLoad = latest(signal), nextDetail = latest(signal);
  let items = [], total = 0, chosen = params.item;
  let awaited = null; // the offset of the load in progress
  search.onkeydown = (event) => {
    if (event.key !== "ArrowDown" && event.key !== "Enter") return;
    event.preventDefault();
    list.querySelector("button")?.focus();
  };

  async function load(offset = 0) {
    const query = { text: search.value.trim(), server: server.value, offset }, loading = nextLoad();
    awaited = offset;
    remember({ q: query.text, server: query.server });
    if (!items.length) fill(footer, "Loading…");
    try {
      const page = await source.load(query, loading);
      loading.throwIfAborted();
      awaited = null;
      items = [...items.slice(0, offset), ...page.items];
      total = page.total;
      draw();
      if (!offset) list.scrollTop = 0;
    } catch (error) {
      if (isAbort(error)) return;
      awaited = null;
      items = [];
      fill(list, failureOrSignIn(error));
      fill(footer);
    }
  }

  function draw() {
    const stop = items.find(({ id }) => id === chosen) ?? items[0]; // the list is one stop for Tab
    const row = (item) => h("button.item", { type: "button", "data-key": item.id, "aria-current": item.id === chosen, tabindex: item === stop ? 0 : -1, onclick: () => open(item, true) }, source.row(item));
    update(list, items.length ? items.map(row) : empty(`No ${source.noun}s`, search.value ? "Try other words, or another server." : "There is nothing to list here."));
    update(footer, items.length < total ? [`${number(items.length)} of ${count(total, source.noun)}`, button("Show more", showMore, { class: "link" })] : count(total, source.noun));
  }

  async function showMore() {
    const first = items.length;
    await load(first);
    list.children[first]?.focus();
  }

  async function open(item, focus) {
    const opening = nextDetail();
    remember({ item: (chosen = item.id) });
    draw();
    const content = await source.detail(item, opening, () => {
      items = items.map((listed) => (listed.id === item.id ? item : listed)); // the list may have been loaded again
      draw();
      if (awaited !== null) load(awaited); // its answer may be from before the change
    }).catch(failure);
    if (opening.aborted) return;
    fill(detail, button(`← All ${source.noun}s`, close, { class: "link back" }), content);
    detail.scrollTop = 0;
    list.querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest" });
    split.classList.add("open");
    scrollTo(0, 0); // on a narrow screen the details take the list's place
    if (focus) detail.focus({ preventScroll: true });
  }

  function close() {
    split.classList.remove("open");
    list.querySelector("[aria-current=true]")?.focus();
  }

  root.append(split);
  detail.onkeydown = ({ key }) => (key === "Escape" ? close() : undefined);
  fill(detail, empty(`Choose a ${source.noun}`, "Press `/` to search, the arrow keys to move and `Enter` to open."));
  const [found] = await Promise.all([chosen && source.find?.(chosen).catch(() => undefined), load()]);
  const item = items.find(({ id }) => id === chosen) ?? found;
  if (item) await open(item);
  return load;
}

function moveFocus(event) {
  const { target, currentTarget: list } = event;
  const next = { ArrowDown: target.nextSibling, ArrowUp: target.previousSibling, Home: list.firstChild, End: list.lastChild }[event.key];
  if (next === undefined) return;
  event.preventDefault();
  next?.focus();
}

// pageOf filters and cuts a list that the page holds whole.
export function pageOf(all, { text, offset }) {
  const words = text.toLowerCase().split(/\s+/);
  const found = all.filter((item) => words.every((word) => `${item.id} ${item.name} ${item.description ?? ""}`.toLowerCase().includes(word)));
  return { items: found.slice(offset, offset + pageSize), total: found.length };
}

export const itemTitle = (server, name, ...badges) => h("span.title", h("span.clip", server && h("span.muted", `${server}.`), name), badges);
export const itemText = (text) => h("span.summary", String(text ?? "").slice(0, 240));
