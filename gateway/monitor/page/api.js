// The gateway's replies, as /api/openapi.json describes them.

/**
 * @typedef {{name: string, confirmed_seq: number, lag: number, where: string[]}} Subscriber
 * @typedef {{name: string, delta_process: string, records: number, messages: number,
 *   last_seq: number, rejects: number, subscribers: Subscriber[]}} Queue
 * @typedef {{name: string, type: string, length: number, decimals: number, key: boolean,
 *   required: boolean, selectable: boolean, alpha: boolean, key_figure: boolean,
 *   description: string}} Field
 * @typedef {{name: string, description: string, version: number, delta_process: string,
 *   function_module: string, record_mode_field: string, fields: Field[]}} Definition
 * @typedef {{records: Record<string, unknown>[], last_seq: number}} Package
 * @typedef {{record: number, field: string, value: string, line: number, text: string}} Problem
 * @typedef {{id: number, datasource?: string, extraction?: string, kept_at: string,
 *   sender: string, message_id: string, format: string, encoding: string, bytes: number | null,
 *   error: {name: string, text: string, problems: Problem[]}}} Reject
 * @typedef {{job: number, extraction: string, state: string, records: number, bundles: number,
 *   parked: number, error: string | null, started_at: string | null, ended_at: string | null,
 *   log?: {time: string, text: string}[]}} Job
 * @typedef {{name: string, source: string, destination: string, lag: number | null,
 *   needs_reload: boolean, next_run: string | null, last_job: Job | null}} Extraction
 * @typedef {{user: string, admin: boolean, step_seconds: number,
 *   rates: Record<string, number[]>}} Gateway
 */

const PATIENCE_MS = 30000;

/**
 * Keeps as text a whole number that a double would round.
 * @param {string} _key
 * @param {unknown} value
 * @param {{source: string}} [context]
 */
function keepDigits(_key, value, context) {
  if (!Number.isInteger(value) || Number.isSafeInteger(value)) {
    return value;
  }
  if (!context) {
    throw new Error("This browser would round a number in these records. Use a newer one.");
  }
  return context.source;
}

/**
 * Throws the gateway's own words for a refusal.
 * @param {string} path relative, so that the page works below a proxy's prefix
 */
export async function send(path, method = "GET") {
  const url = new URL(path, location.origin + location.pathname);
  const patience = new AbortController();
  const timer = setTimeout(() => patience.abort(), PATIENCE_MS);
  const reply = await fetch(url, { method, signal: patience.signal }).catch(() => {
    throw new Error("The gateway does not answer. What you see may be out of date.");
  }).finally(() => clearTimeout(timer));
  if (!reply.ok) {
    const { error } = await reply.json().catch(() => ({ error: null }));
    throw new Error(error ? error.text : `The gateway answers with the status ${reply.status}.`);
  }
  return reply;
}

/** @param {string} path */
export async function read(path, method = "GET") {
  return JSON.parse(await (await send(path, method)).text(), keepDigits);
}

/**
 * A template whose values are each one part of a URL.
 * @param {TemplateStringsArray} parts
 * @param {(string | number)[]} values
 */
export function path(parts, ...values) {
  return String.raw(parts, ...values.map(encodeURIComponent));
}
