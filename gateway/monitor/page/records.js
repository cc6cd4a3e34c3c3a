// Pages through a queue's records. They stay put until the user asks for others.

import { read } from "./api.js";
import { card, h, table, update } from "./dom.js";

/**
 * @typedef {import("./api.js").Definition} Definition
 * @typedef {import("./api.js").Package} Package
 */

const PAGE_RECORDS = 20;
const NUMBERS = /^(INT|DEC|CURR|QUAN|FLTP)/;

/** @param {unknown} value */
function cell(value) {
  return value === null
    ? h("span", { class: "null" }, "null")
    : h("span", { title: String(value) }, String(value));
}

/** @param {Package} page @param {Definition} definition */
function recordTable(page, definition) {
  const fields = [{ name: "_seq", type: "INT8" },
    { name: definition.record_mode_field, type: "CHAR" }, ...definition.fields];
  return table(page.records, "There is no such record.", fields.map(({ name, type }) =>
    [name, (record) => cell(record[name]), NUMBERS.test(type) ? "number" : undefined]));
}

/** @param {string} address of the DataSource in the API */
export function recordBrowser(address) {
  const filter = h("input", { name: "where", autocomplete: "off", spellcheck: "false" });
  const after = h("input", { name: "after", inputmode: "numeric", pattern: "[0-9]*", size: "10" });
  const [previous, next, latest] =
    ["Previous", "Next", "Latest"].map((text) => h("button", { type: "button" }, text));
  const form = h("form", {}, h("label", {}, "Filter", filter), h("label", {}, "After _seq", after),
    h("button", {}, "Search"), previous, next, latest);
  const results = h("div", { "aria-live": "polite" });

  /** @type {Definition | undefined} */
  let definition;
  let lastSeq = 0;
  let shown = { where: "", after: 0, end: 0 };
  /** @type {number[]} where the earlier pages of a search began */
  let trail = [];
  let requests = 0;

  // A disabled button would lose the keyboard's focus.
  function dimButtons() {
    previous.ariaDisabled = String(shown.where ? trail.length === 0 : shown.after === 0);
    next.ariaDisabled = String(shown.end >= lastSeq);
  }

  /** @param {string} where @param {number} start */
  async function show(where, start) {
    const request = ++requests;
    const query = new URLSearchParams({ after: String(start), limit: String(PAGE_RECORDS) });
    if (where) {
      query.set("where", where);
    }
    /** @type {Package | Error} */
    const page = await read(`${address}/records?${query}`).catch((error) => error);
    if (request !== requests || !definition) {
      return;
    }
    if (page instanceof Error) {
      update(results, h("p", { class: "bad" }, page.message));
      return;
    }
    shown = { where, after: start, end: page.last_seq };
    dimButtons();
    update(results, h("div", { class: page.records.length ? "records" : "" },
      recordTable(page, definition)));
  }

  function showLatest() {
    trail = [];
    show("", Math.max(0, lastSeq - PAGE_RECORDS));
  }

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    trail = [];
    show(filter.value.trim(), Number(after.value));
  });
  previous.addEventListener("click", () => {
    const earlier = shown.where ? shown.after : Math.max(0, shown.after - PAGE_RECORDS);
    show(shown.where, trail.length ? Number(trail.pop()) : earlier);
  });
  next.addEventListener("click", () => {
    if (shown.end < lastSeq) {
      trail.push(shown.after);
      show(shown.where, shown.end);
    }
  });
  latest.addEventListener("click", () => {
    form.reset();
    showLatest();
  });

  /** @param {import("./api.js").Queue} queue @param {Definition} current */
  function follow(queue, current) {
    const selectable = current.fields.filter((field) => field.selectable).map(({ name }) => name);
    filter.placeholder = selectable.length
      ? `${selectable[0]} = …   (selectable: ${selectable.join(", ")})`
      : "No field is selectable";
    const wasEmpty = !definition || lastSeq === 0;
    definition = current;
    lastSeq = queue.last_seq;
    dimButtons();
    if (wasEmpty && !filter.value && !after.value) {
      showLatest();
    }
  }

  return { node: card("Records", form, results), follow };
}
