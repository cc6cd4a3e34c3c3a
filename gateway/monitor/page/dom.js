// Builds the page's parts. A string only ever becomes a text node or an attribute's value.

/**
 * @typedef {Node | string} Content
 * @typedef {import("./api.js").Gateway} Gateway
 * @typedef {{nodes: Content[], refresh: (gateway: Gateway) => Promise<void>}} View
 */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {Content[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    element.setAttribute(name, value);
  }
  element.append(...children);
  return element;
}

/**
 * @param {Node} shown
 * @param {Node} fresh
 */
function updateChildren(shown, fresh) {
  const before = [...shown.childNodes];
  const after = [...fresh.childNodes];
  before.slice(after.length).forEach((node) => node.remove());
  after.forEach((node, i) => {
    if (i >= before.length) {
      shown.appendChild(node);
    } else if (before[i].cloneNode().isEqualNode(node.cloneNode())) {
      updateChildren(before[i], node);
    } else {
      before[i].replaceWith(node);
    }
  });
}

/**
 * Changes only what differs, so that focus, selection and scrolling survive a refresh.
 * @param {HTMLElement} region
 * @param {Content[]} content
 */
export function update(region, ...content) {
  const focused = document.activeElement;
  updateChildren(region, h("div", {}, ...content));
  if (focused && !focused.isConnected) {
    const moved = [...region.querySelectorAll("a")].find((other) => other.isEqualNode(focused));
    if (moved) {
      moved.focus({ preventScroll: true });
    }
  }
}

/** @param {string} href @param {Content} text */
export const link = (href, text) => h("a", { href }, text);

/** @param {string} text */
export const quiet = (text) => h("span", { class: "quiet" }, text);

/** @param {string} tone @param {string} text */
export const badge = (tone, text) => h("span", { class: `badge ${tone}` }, text);

/** @param {number} number */
export const count = (number) => Math.round(number).toLocaleString("en");

/** @param {number[]} numbers */
export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

/** @param {string | null} instant shown in the browser's zone */
export const time = (instant) => instant
  ? h("time", { datetime: instant, title: instant }, new Date(instant).toLocaleString("sv"))
  : quiet("–");

/**
 * A button that changes something. `update` keeps a button's listener for as long as its label
 * stays, so the label must name all that the action depends on.
 * @param {string} text
 * @param {string} label
 * @param {() => Promise<unknown>} act
 */
export function action(text, label, act) {
  const button = h("button", { type: "button", "aria-label": label }, text);
  button.addEventListener("click", () => {
    document.dispatchEvent(new CustomEvent("acted", { detail: act() }));
  });
  return button;
}

/** @param {string} title @param {Content} remark @param {Content[]} actions */
export const heading = (title, remark, ...actions) => h("div", { class: "heading" },
  h("div", {}, h("h1", { tabindex: "-1" }, title), h("p", {}, remark)), ...actions);

/** @param {string} title @param {Content[]} content */
export const card = (title, ...content) =>
  h("section", { "aria-label": title }, h("h2", {}, title), ...content);

/** @param {"tiles" | "facts"} look @param {Record<string, Content>} values */
export const terms = (look, values) => h("dl", { class: look }, ...Object.entries(values).map(
  ([term, value]) => h("div", {}, h("dt", {}, term), h("dd", {}, value))));

/**
 * A title, what a row shows below it, and how that is set.
 * @template Row
 * @typedef {[string, (row: Row) => Content, ("number" | "prose")?]} Column
 */

/**
 * @template Row
 * @param {Row[]} rows
 * @param {string} ifEmpty
 * @param {Column<Row>[]} columns
 */
export function table(rows, ifEmpty, columns) {
  if (rows.length === 0) {
    return h("p", { class: "quiet" }, ifEmpty);
  }
  const titles = columns.map(([title, , look = ""]) =>
    h("th", { scope: "col", class: look }, title));
  const lines = rows.map((row) =>
    h("tr", {}, ...columns.map(([, show, look = ""]) => h("td", { class: look }, show(row)))));
  return h("div", { class: "scroll" },
    h("table", {}, h("thead", {}, h("tr", {}, ...titles)), h("tbody", {}, ...lines)));
}
