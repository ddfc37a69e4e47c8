// Submits a thousand tasks and learns how each one ends, however often it is killed.
// Usage: node tasks.js BATCH. It keeps its state in BATCH.json, which at the end has every outcome.
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { connect, RequestError, TimeoutError } from "@nats-io/transport-node";

/** @typedef {{kind: string, request?: string, outcome?: string, message?: string}} Decision */
/** @typedef {{n: number, accepted: Record<string, true>, outcomes: Record<string, string>}} State */

const user = process.env.NATS_USER ?? "tasks";
const token = user.replaceAll(".", "~");
const batch = process.argv[2] ?? "batch";
const file = `${batch}.json`;
const ids = Array.from({ length: 1000 }, (_, i) => `${batch}-${i}`);
const mine = new Set(ids.map((id) => `${user}/${id}`));

const nats = await connect({
  servers: process.env.NATS_URL,
  ...(process.env.NATS_PASSWORD && { user, pass: process.env.NATS_PASSWORD }),
  inboxPrefix: `_INBOX.${token}`,
  maxReconnectAttempts: -1,
});

/**
 * Sends an input or a query until it is answered. Both are safe to repeat.
 * @param {string} subject
 * @param {object} body
 */
async function ask(subject, body) {
  for (; ; await sleep(1000)) {
    try {
      const reply = (await nats.request(subject, JSON.stringify(body), { timeout: 5000 })).json();
      if (!reply.error) return reply;
      if (!["unavailable", 503, 429].includes(reply.error.code)) throw new Error(JSON.stringify(reply.error));
    } catch (error) {
      if (!(error instanceof TimeoutError || (error instanceof RequestError && error.isNoResponders()))) throw error;
    }
    console.error(`${subject} is unavailable; trying again`);
  }
}

/** @type {State} */
const state = existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : { n: 0, accepted: {}, outcomes: {} };

/** Reads the stored decisions after state.n. A plain subscription would miss those made while we were down. */
async function catchUp() {
  for (let more = true; more; ) {
    /** @type {{n: number, more: boolean, decisions: Decision[]}} */
    const page = await ask(`allot.api.decisions.${user}`, { topic: `request.${token}`, after: state.n });
    for (const { kind, request, outcome, message } of page.decisions) {
      if (!request || !mine.has(request)) continue;
      if (kind === "accepted") state.accepted[request] = true;
      if (kind === "finished") state.outcomes[request] = outcome;
      if (kind === "rejected" && !state.accepted[request]) state.outcomes[request] = `rejected: ${message}`;
    }
    ({ n: state.n, more } = page);
    // One rename stores the outcomes together with our position in the log, so a kill cannot save one without the other.
    writeFileSync(`${file}.new`, JSON.stringify(state), { flush: true });
    renameSync(`${file}.new`, file);
  }
}

await catchUp();
// The ids are fixed, so a task that was sent just before a kill is a duplicate, and runs once.
const unsent = ids.filter((id) => !state.accepted[`${user}/${id}`] && !state.outcomes[`${user}/${id}`]);
while (unsent.length > 0) {
  const send = (id) => ask(`allot.in.request.${user}`, { id, app: batch, resources: { cpu: "100m" }, payload: JSON.stringify({ argv: ["echo", id] }) });
  await Promise.all(unsent.splice(0, 100).map(send));
}
for (let known = 0; known < ids.length; await sleep(200)) {
  await catchUp();
  const ended = Object.keys(state.outcomes).length;
  if (ended > known) console.log(`${ended} of ${ids.length} have ended`);
  known = ended;
}
await nats.close();
