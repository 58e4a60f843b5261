// The page's address: #/PAGE?PARAMS.

export function href(page, params = {}) {
  const query = new URLSearchParams(Object.entries(params).filter(([, value]) => value)).toString();
  return `#/${page}${query && "?" + query}`;
}

export function current() {
  const [, page, query] = location.hash.match(/^(?:#\/?)?([^?]*)(.*)/);
  return { page: page || "servers", params: Object.fromEntries(new URLSearchParams(query)) };
}

// remember puts a page's state in the address, so that a reload keeps it.
export function remember(params) {
  const now = current();
  history.replaceState(null, "", href(now.page, { ...now.params, ...params }));
}
