// Each case names every alert that fires in it, so it is also a case in which all the others stay quiet.

import { expect, test, vi } from "vitest";
import { fence, init, resume } from "../../../src/admin/index.ts";
import { defineLayout, openGenerator } from "../../../src/index.ts";
import { fakeStore } from "../../support/fake-store.ts";
import { read } from "../../support/pages.ts";
import { call } from "../../support/serve.ts";
import { findProgram } from "../../support/servers/processes.ts";
import { describeUnless } from "../../support/servers/suite.ts";
import { eventually } from "../../support/time.ts";
import { samplesOf, startWorkers } from "../../support/workers.ts";
import { expectAlerts, STEP_SECONDS } from "./promtool.ts";
import { FAULTS, record, useFakeTime } from "./recording.ts";

/** The store is in this state from minute 10 until minute `end`. */
function outage(state, end, options) {
  const store = fakeStore({ instant: true });
  return record(30, { store, ...options }, (minute) => {
    store.faults.all = FAULTS[minute >= 10 && minute < end ? state : "up"];
  });
}

/** Other generators hold this many of the namespace's 16 nodes, of which one is spare. */
async function crowded(others) {
  const store = fakeStore({ instant: true });
  await init({ store, leasable: { first: 0, last: 15 }, spare: 1, neverUsed: true });
  for (let count = 0; count < others; count++) await openGenerator({ store });
  return record(20, { store });
}

/** Callers use up this many ticks in every five, on a layout of 4 IDs a tick and a tick a second. */
function busy(fullTicks) {
  const layout = defineLayout({ epoch: "2020-01-01", tickMs: 1000, fields: { time: 41, node: 10, sequence: 2 } });
  return record(25, { store: fakeStore({ instant: true }), layout }, (minute, { ids }) => {
    if (fullTicks >= 1 || minute % 1 === 0) void ids.nextMany(4 * Math.ceil(fullTicks) + 1);
  });
}

/** A layout of 34 years, which has this many left. */
function ending(years) {
  const epoch = new Date(Date.now() + years * 365 * 86_400_000 - 2 ** 40).toISOString();
  return record(15, {
    store: fakeStore({ instant: true }),
    layout: defineLayout({ epoch, fields: { time: 40, node: 10, sequence: 12 } }),
  });
}

function clockStep(backMs) {
  let offsetMs = 0;
  return record(25, { store: fakeStore({ instant: true }), clock: () => Date.now() - offsetMs }, (minute) => {
    if (minute === 12) offsetMs = backMs;
  });
}

/** A sidecar that nobody calls starts on a halted namespace, which is resumed in minute 20. */
async function halted(options) {
  const store = fakeStore({ instant: true });
  await init({ store, neverUsed: true });
  await fence({ store });
  await vi.advanceTimersByTimeAsync(600_000);
  return record(25, { store, sequences: { orders: "block" }, ...options }, (minute) => {
    if (minute === 20) void resume({ store, skip: 0 });
  });
}

const QUIET = { fired: { 15: [] } };
const CASES = [
  ["a healthy sidecar", () => outage("up", 30), { fired: { 30: [] } }],
  ["an outage of 20 s", () => outage("refusing", 10.3), { fired: { 30: [] } }],
  [
    "an outage of 5 s, on a pinned node's short reserve",
    () => outage("refusing", 10.05, { node: 1 }),
    { fired: { 30: [] } },
  ],
  ...["refusing", "hanging"].map((state) => [
    `a store that is ${state}, for longer than the reserve of 5 minutes`,
    () => outage(state, 20),
    { fired: { 10: [], 13: ["GrantRunningOut"] }, firing: { 18: ["GrantRunningOut", "CannotMint"], 23: [] } },
  ]),
  [
    "an outage on a reserve of 2 minutes",
    () => outage("refusing", 11.5, { reserveMs: 120_000 }),
    { fired: { 10: [], 30: ["GrantRunningOut"] } },
  ],
  [
    "an outage that IDs outlast by lagging",
    () => outage("refusing", 25, { maxLagMs: 3_600_000 }),
    { fired: { 30: ["IdsLag"] }, firing: { 28: [] } },
  ],
  [
    "an outage that nearly outlasts the lag too",
    () => outage("refusing", 22, { maxLagMs: 600_000 }),
    { fired: { 12: [], 30: ["GrantRunningOut", "IdsLag"] } },
  ],
  [
    "a clock that steps back by 20 s",
    () => clockStep(20_000),
    { fired: { 12: [], 14: ["Alarm"] }, firing: { 24: [] } },
  ],
  [
    "a halt that no call has met, for as long as it lasts",
    () => halted(),
    { firing: { 2: ["SequenceHalted"], 19: ["SequenceHalted"], 23: [] } },
  ],
  ["a halt that the sequence has chosen to skip", () => halted({ afterFailover: { skip: 1000 } }), QUIET],
  ["half of the nodes in use", () => crowded(7), { fired: { 20: [] } }],
  ["all nodes but one in use", () => crowded(13), { fired: { 15: [], 20: ["NodesLow"] } }],
  ["no node free", () => crowded(15), { fired: { 15: [], 20: ["NodesLow", "OnShortGrants"] } }],
  ["one tick in 60 used up", () => busy(0.1), { fired: { 25: [] } }],
  ["two ticks in five used up", () => busy(2), { fired: { 15: [], 25: ["AtCeiling"] } }],
  ["a layout with three years left", () => ending(3), QUIET],
  ["a layout with 18 months left", () => ending(1.5), { fired: { 15: ["LayoutEnding"] } }],
  [
    "an alarm before the first scrape, from a layout in its last year",
    () => ending(0.5),
    { firing: { 2: ["Alarm", "LayoutEnding"], 12: ["LayoutEnding"] } },
  ],
];

const WORKER_CASES = [
  ["one worker dies", { 0: "healthy", 5: "oneDied" }, { fired: { 20: [] } }],
  ["three die", { 0: "healthy", 5: "oneDied", 8: "threeDied" }, { fired: { 8: [], 10: ["WorkersDying"] } }],
  ["one is stuck for two minutes", { 0: "healthy", 5: "stuck", 7: "thawed" }, { fired: { 20: [] } }],
  ["one stays stuck", { 0: "healthy", 5: "stuck" }, { fired: { 10: [], 12: ["WorkerDown"] } }],
];

/** The scrapes of real workers, whose time cannot be faked, in each of the states above. */
async function workerScrapes() {
  const server = await startWorkers();
  const scrape = (up) =>
    eventually(async () => {
      const { text } = await call(server.url, "/metrics");
      expect(samplesOf(text).graupel_workers_up).toBe(up);
      return text;
    });
  const healthy = await scrape(2);
  const stuck = await server.through(1, () => scrape(1));
  const thawed = await scrape(2);
  const afterDeaths = [];
  for (const started of [3, 4, 5]) {
    process.kill(server.pidOf(1), "SIGKILL");
    await server.started(started);
    afterDeaths.push(await scrape(2));
  }
  return { healthy, stuck, thawed, oneDied: afterDeaths[0], threeDied: afterDeaths[2] };
}

test("every rule fires in some case", () => {
  const expected = [...CASES, ...WORKER_CASES].flatMap(([, , { fired = {}, firing = {} }]) => [fired, firing]);
  const rules = read("examples/deploy/alerts.yml").match(/(?<=alert: Graupel)\w+/g);
  expect(new Set(expected.flatMap(Object.values).flat())).toEqual(new Set(rules));
});

describeUnless(findProgram("promtool") ? undefined : "promtool", "the example alerts", () => {
  test.each(CASES)("%s", async (_, run, expected) => {
    useFakeTime();
    await expectAlerts(await run(), expected);
  });

  let scrapes;
  test.each(WORKER_CASES)("under --workers, %s", async (_, stateFrom, expected) => {
    scrapes ??= await workerScrapes();
    const texts = Array.from({ length: (20 * 60) / STEP_SECONDS }, (_, step) => {
      const [, state] = Object.entries(stateFrom).findLast(([minute]) => minute * 60 <= step * STEP_SECONDS);
      return scrapes[state];
    });
    await expectAlerts({ texts, startMs: Date.now() }, expected);
  });
});
