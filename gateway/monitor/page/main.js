// Shows the view that the address names, and keeps it fresh.

import { read } from "./api.js";
import { jobView, jobsView } from "./jobs.js";
import { queueView, queuesView } from "./queues.js";
import { rejectView, rejectsView } from "./rejects.js";

const REFRESH_MS = 2000;
const SECTIONS = [
  { name: "queues", all: queuesView, one: queueView },
  { name: "rejects", all: rejectsView, one: rejectView },
  { name: "jobs", all: jobsView, one: jobView },
];

/** @param {string} selector */
const find = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

/** @type {import("./dom.js").View} */
let view;
/** Why the last action failed. It stays in sight until the next action or view. */
let refusal = "";

/** @param {string} selector @param {string} text */
function say(selector, text) {
  if (find(selector).textContent !== text) {
    find(selector).textContent = text;
  }
}

async function refresh() {
  const refreshed = view;
  let failure = "";
  try {
    /** @type {import("./api.js").Gateway} */
    const gateway = await read("monitor/gateway");
    say("#user", gateway.user);
    await refreshed.refresh(gateway);
  } catch (error) {
    failure = /** @type {Error} */ (error).message;
  }
  if (refreshed === view) {
    say("#trouble", failure || refusal);
  }
}

function open() {
  const [, name, item] = location.hash.split("/");
  const section = SECTIONS.find((known) => known.name === name) || SECTIONS[0];
  for (const tab of document.querySelectorAll("nav a")) {
    tab.ariaCurrent = tab.getAttribute("href") === `#/${section.name}` ? "page" : null;
  }
  Object.values(Chart.instances).forEach((chart) => chart.destroy());
  view = item ? section.one(decodeURIComponent(item)) : section.all();
  refusal = "";
  find("main").replaceChildren(...view.nodes);
  document.title = `${find("h1").textContent} · deltagate`;
}

async function keepFresh() {
  if (!document.hidden) {
    await refresh();
  }
  setTimeout(keepFresh, REFRESH_MS);
}

addEventListener("hashchange", () => {
  open();
  find("h1").focus();
  refresh();
});

document.addEventListener("acted", (event) => {
  const outcome = /** @type {CustomEvent<Promise<unknown>>} */ (event).detail;
  outcome.then(() => "", (error) => error.message).then((why) => {
    refusal = why;
    refresh();
  });
});

open();
keepFresh();
