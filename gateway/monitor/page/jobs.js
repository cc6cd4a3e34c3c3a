// Extractions and their jobs, and one job.

import { path, read, send } from "./api.js";
import {
  action, badge, card, count, h, heading, link, quiet, table, terms, time, update,
} from "./dom.js";

/**
 * @typedef {import("./api.js").Job} Job
 * @typedef {import("./api.js").Extraction} Extraction
 */

/** @type {Record<string, string>} */
const TONES = {
  queued: "busy", running: "busy", finished: "good", failed: "bad", cancelled: "quiet",
};

/** @param {Job} job */
const stateOf = (job) => badge(TONES[job.state], job.state);

/** @param {Job | null} job */
const isActive = (job) => job !== null && job.ended_at === null;

/** @param {Job} job @param {boolean} admin */
const cancelButton = (job, admin) => admin && isActive(job)
  ? action("Cancel", `Cancel job ${job.job}`, () => send(path`api/jobs/${job.job}`, "DELETE"))
  : "";

/** @param {Extraction} extraction @param {boolean} admin */
const startButton = ({ name, last_job }, admin) => admin && !isActive(last_job)
  ? action("Start", `Start ${name}`, async () => {
    const { job } = await read(path`api/extractions/${name}/jobs`, "POST");
    location.assign(path`#/jobs/${job}`);
  })
  : "";

/** @param {Extraction[]} extractions @param {boolean} admin */
function extractionsCard(extractions, admin) {
  return card("Extractions", table(extractions, "None yet. Run: deltagate activate FILE", [
    ["Name", (one) => one.name],
    ["Source", (one) => one.source],
    ["Destination", (one) => one.destination],
    ["Lag", (one) => one.lag === null ? quiet("–") : count(one.lag), "number"],
    ["Last job", (one) => one.last_job ? stateOf(one.last_job) : quiet("none")],
    ["Next run", (one) => one.needs_reload ? badge("warn", "needs a reload") : time(one.next_run)],
    ["", (one) => startButton(one, admin), "number"],
  ]));
}

/** @param {Job[]} jobs @param {boolean} admin */
function jobsCard(jobs, admin) {
  return card("Latest jobs", table(jobs, "No job has run yet.", [
    ["Job", (job) => link(path`#/jobs/${job.job}`, `Job ${job.job}`)],
    ["Extraction", (job) => job.extraction],
    ["State", stateOf],
    ["Records", (job) => count(job.records), "number"],
    ["Started", (job) => time(job.started_at)],
    ["Ended", (job) => time(job.ended_at)],
    ["Error", (job) => job.error || "", "prose"],
    ["", (job) => cancelButton(job, admin), "number"],
  ]));
}

/** @returns {import("./dom.js").View} */
export function jobsView() {
  const lists = h("div");
  return {
    nodes: [heading("Jobs", "Extractions, and each time that they ran."), lists],
    async refresh({ admin }) {
      const [{ extractions }, { jobs }] =
        await Promise.all([read("api/extractions"), read("api/jobs")]);
      update(lists, extractionsCard(extractions, admin), jobsCard(jobs, admin));
    },
  };
}

/** @param {string} id @returns {import("./dom.js").View} */
export function jobView(id) {
  const [actions, details] = [h("div"), h("div")];
  return {
    nodes: [heading(`Job ${id}`, link("#/jobs", "All jobs"), actions), details],
    async refresh({ admin }) {
      /** @type {Job} */
      const job = await read(path`api/jobs/${id}`);
      const facts = terms("facts", {
        State: stateOf(job),
        Records: count(job.records),
        Bundles: count(job.bundles),
        "Records parked": count(job.parked),
        Started: time(job.started_at),
        Ended: time(job.ended_at),
      });
      update(actions, cancelButton(job, admin));
      update(details,
        card(job.extraction, facts, job.error ? h("p", { class: "bad" }, job.error) : ""),
        card("Log", table(job.log || [], "It is empty so far.", [
          ["Time", (line) => time(line.time)],
          ["Event", (line) => line.text, "prose"],
        ])));
    },
  };
}
