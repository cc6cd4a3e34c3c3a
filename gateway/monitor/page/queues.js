// All queues, and one of them.

import { path, read } from "./api.js";
import { badge, card, count, h, heading, link, quiet, sum, table, terms, update } from "./dom.js";
import { recordBrowser } from "./records.js";
import { throughputChart } from "./throughput.js";

/**
 * @typedef {import("./api.js").Queue} Queue
 * @typedef {import("./api.js").Field} Field
 * @typedef {import("./api.js").Gateway} Gateway
 */

/** @param {Queue} queue */
const linkTo = (queue) => link(path`#/queues/${queue.name}`, queue.name);

/** @param {Queue[]} queues @param {Gateway} gateway */
function rateOf(queues, gateway) {
  const rate = sum(queues.flatMap((queue) => (gateway.rates[queue.name] || []).slice(-1)));
  return rate > 0 && rate < 10 ? rate.toFixed(1) : count(rate);
}

/** @param {Queue[]} queues @param {Gateway} gateway */
function tiles(queues, gateway) {
  const lags = queues.flatMap((queue) => queue.subscribers.map((subscriber) => subscriber.lag));
  const rejects = sum(queues.map((queue) => queue.rejects));
  return terms("tiles", {
    "Records held": count(sum(queues.map((queue) => queue.records))),
    "Records a second": rateOf(queues, gateway),
    "Largest lag": count(Math.max(0, ...lags)),
    "Refused messages": h("a", { href: "#/rejects", class: rejects ? "warn" : "" }, count(rejects)),
  });
}

/** @param {Queue[]} queues */
function subscribersCard(queues) {
  const rows = queues.flatMap((queue) => queue.subscribers.map((one) => ({ ...one, queue })));
  return card("Subscribers", table(rows, "Nobody subscribes yet, so every record is kept.", [
    ["Subscriber", (row) => row.name],
    ["DataSource", (row) => linkTo(row.queue)],
    ["Filter", (row) => row.where.length ? h("code", {}, row.where.join(" and ")) : quiet("none"),
      "prose"],
    ["Confirmed _seq", (row) => count(row.confirmed_seq), "number"],
    ["Lag", (row) => row.lag ? count(row.lag) : badge("good", "up to date"), "number"],
  ]));
}

/** @param {Queue[]} queues @param {Gateway} gateway */
function queuesCard(queues, gateway) {
  return card("DataSources", table(queues, "None yet. Run: deltagate activate FILE", [
    ["Name", linkTo],
    ["Delta process", (queue) => badge("quiet", queue.delta_process)],
    ["Records", (queue) => count(queue.records), "number"],
    ["Messages", (queue) => count(queue.messages), "number"],
    ["Last _seq", (queue) => count(queue.last_seq), "number"],
    ["Records a second", (queue) => rateOf([queue], gateway), "number"],
    ["Refused", (queue) => queue.rejects ? badge("warn", count(queue.rejects)) : "0", "number"],
  ]));
}

/** @returns {import("./dom.js").View} */
export function queuesView() {
  const [figures, lists, chart] = [h("div"), h("div"), throughputChart()];
  return {
    nodes: [heading("Queues", "What has been posted, and how far each subscriber has read."),
      figures, chart.node, lists],
    async refresh(gateway) {
      const { datasources } = await read("api/datasources");
      update(figures, tiles(datasources, gateway));
      update(lists, queuesCard(datasources, gateway), subscribersCard(datasources));
      chart.draw(Object.entries(gateway.rates), gateway.step_seconds);
    },
  };
}

/** @param {Field} field */
function describeTraits(field) {
  const traits = {
    key: field.key,
    required: field.required,
    selectable: field.selectable,
    ALPHA: field.alpha,
    "key figure": field.key_figure,
  };
  return Object.entries(traits).filter(([, holds]) => holds).map(([trait]) => trait).join(", ");
}

/** @param {import("./api.js").Definition} definition */
function structureCard(definition) {
  return card("Structure",
    terms("facts", {
      "Function module": h("code", {}, definition.function_module),
      "Delta process": definition.delta_process,
      Version: String(definition.version),
    }),
    table(definition.fields, "", [
      ["Field", (field) => h("code", {}, field.name)],
      ["Type", (field) => field.type],
      ["Length", (field) => String(field.length || ""), "number"],
      ["Decimals", (field) => String(field.decimals || ""), "number"],
      ["Traits", describeTraits],
      ["Description", (field) => field.description, "prose"],
    ]));
}

/** @param {string} name @returns {import("./dom.js").View} */
export function queueView(name) {
  const address = path`api/datasources/${name}`;
  const [remark, figures, subscribers, structure] = [h("span"), h("div"), h("div"), h("div")];
  const [chart, records] = [throughputChart(), recordBrowser(address)];
  const title = heading(name, remark,
    h("a", { class: "button", href: path`sap/bc/soap/wsdl?services=${name}` }, "WSDL"),
    h("a", { class: "button", href: `${address}/sample` }, "Sample request"));
  return {
    nodes: [title, figures, chart.node, subscribers, records.node, structure],
    async refresh(gateway) {
      const [{ datasources }, definition] =
        await Promise.all([read(address), read(`${address}/definition`)]);
      update(remark, definition.description);
      update(figures, tiles(datasources, gateway));
      update(subscribers, subscribersCard(datasources));
      update(structure, structureCard(definition));
      chart.draw([[definition.name, gateway.rates[definition.name] || []]], gateway.step_seconds);
      records.follow(datasources[0], definition);
    },
  };
}
