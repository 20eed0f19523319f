// The address: `#/screen?parameters`. It holds all that a bookmark needs.

/** @typedef {Record<string, string | number | null | undefined>} Values */

export function current() {
  const [, screen = "", query = ""] = /^#\/([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  return { screen: screen || "alerts", parameters: new URLSearchParams(query) };
}

/** @param {string} screen @param {Values} [values] Those that are null or empty are left out. */
export function address(screen, values = {}) {
  const given = Object.entries(values).filter(([, value]) => (value ?? "") !== "");
  const query = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
  return `#/${screen}${query.size ? `?${query}` : ""}`;
}

/** This address with some parameters changed. @param {Values} changes */
export function changed(changes) {
  const { screen, parameters } = current();
  return address(screen, { ...Object.fromEntries(parameters), ...changes });
}

/** Shows an address, even if it is the current one. @param {string} target */
export function go(target) {
  if (target !== location.hash) history.pushState(null, "", target);
  refresh();
}

/** Notes in the address what is already shown. @param {Values} changes */
export function remember(changes) {
  history.replaceState(null, "", changed(changes));
}

export function refresh() {
  dispatchEvent(new HashChangeEvent("hashchange"));
}

/** @param {URLSearchParams} parameters @param {string} name */
export function numeric(parameters, name) {
  const value = Number.parseFloat(parameters.get(name) ?? "");
  return Number.isFinite(value) ? value : null;
}
