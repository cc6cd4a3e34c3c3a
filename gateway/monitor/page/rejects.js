// Refused messages and parked bundles, and one of them.

import { path, read, send } from "./api.js";
import {
  action, badge, card, count, h, heading, link, quiet, table, terms, time, update,
} from "./dom.js";

/** @typedef {import("./api.js").Reject} Reject */

const SHOWN_LINES = 2000;
const SHOWN_LINE_CHARACTERS = 4000;

/** @param {Reject} reject */
const ownerOf = ({ datasource, extraction = "" }) =>
  datasource ? link(path`#/queues/${datasource}`, datasource) : link("#/jobs", extraction);

/** @param {Reject} reject */
function causeOf({ error }) {
  const [first] = error.problems;
  return first ? [first.field, first.text].filter(Boolean).join(": ") : error.text;
}

/** @returns {import("./dom.js").View} */
export function rejectsView() {
  const list = h("div");
  return {
    nodes: [heading("Rejects", "Refused messages and parked bundles, kept to be mended."), list],
    async refresh() {
      /** @type {{open: number, rejects: Reject[]}} */
      const { open, rejects } = await read("api/rejects");
      const title = open > rejects.length ? `Newest ${rejects.length} of ${count(open)}` : "Open";
      update(list, card(title, table(rejects, "There is no open reject.", [
        ["Reject", (reject) => link(path`#/rejects/${reject.id}`, `Reject ${reject.id}`)],
        ["Kept at", (reject) => time(reject.kept_at)],
        ["For", ownerOf],
        ["Sender", (reject) => reject.sender || quiet("–")],
        ["Error", (reject) => badge("warn", reject.error.name)],
        ["First problem", causeOf, "prose"],
      ])));
    },
  };
}

/** @param {Reject} reject */
function refusalCard(reject) {
  return card("Refusal", h("p", {}, badge("warn", reject.error.name), " ", reject.error.text),
    terms("facts", {
      For: ownerOf(reject),
      "Kept at": time(reject.kept_at),
      Sender: reject.sender || quiet("–"),
      "Message ID": reject.message_id || quiet("none"),
      "To post it mended": h("code", {}, `deltagate rejects retry ${reject.id} --file FILE`),
    }));
}

/** @param {Reject} reject */
function problemsCard(reject) {
  return card("Problems", table(reject.error.problems, "None is about a single record.", [
    ["Line", (problem) => String(problem.line || ""), "number"],
    ["Record", (problem) => String(problem.record || ""), "number"],
    ["Field", (problem) => h("code", {}, problem.field)],
    ["Problem", (problem) => problem.text, "prose"],
  ]));
}

/** @param {string} encoding as the sender named it, which a browser may not know */
function decoderFor(encoding) {
  try {
    return new TextDecoder(encoding);
  } catch (_) {
    return new TextDecoder();
  }
}

/** @param {Reject} reject @param {string} address */
async function messageCard(reject, address) {
  if (reject.bytes === null) {
    return card("Message", h("p", { class: "quiet" },
      "It was not kept: it was too large, was cut off, or may hold a password."));
  }
  const text = decoderFor(reject.encoding).decode(await (await send(address)).arrayBuffer());
  const all = text.split(/\r?\n/);
  const lines = all.slice(0, SHOWN_LINES).map((line) => line.slice(0, SHOWN_LINE_CHARACTERS));
  const whole = all.every((line, i) => line === lines[i]);
  const faulty = new Set(reject.error.problems.map((problem) => problem.line));
  const ending = reject.format === "soap" ? "xml" : reject.format;
  return card("Message",
    h("p", {}, h("a", { href: address, download: `reject-${reject.id}.${ending}` }, "Download"),
      quiet(` ${count(reject.bytes)} bytes${whole ? "" : ", shown in part"}`)),
    h("pre", { tabindex: "0" }, ...lines.map((line, i) =>
      h(faulty.has(i + 1) ? "mark" : "span", { "data-line": String(i + 1) }, line))));
}

/** @param {string} id @returns {import("./dom.js").View} */
export function rejectView(id) {
  const address = path`api/rejects/${id}`;
  const [actions, details] = [h("div"), h("div")];
  const dismiss = action("Dismiss", `Dismiss reject ${id}`, async () => {
    if (confirm(`Delete reject ${id} for good? Its records have not been delivered.`)) {
      await send(address, "DELETE");
      location.assign("#/rejects");
    }
  });
  return {
    nodes: [heading(`Reject ${id}`, link("#/rejects", "All rejects"), actions), details],
    async refresh(gateway) {
      // A reject never changes.
      if (!details.hasChildNodes()) {
        const reject = await read(address);
        update(details, refusalCard(reject), problemsCard(reject),
          await messageCard(reject, `${address}/message`));
        update(actions, gateway.admin ? dismiss : "");
      }
    },
  };
}
