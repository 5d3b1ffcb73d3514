// A fleet goes from version 0.2 to today's code, one client at a time, on a namespace that version 0.2 set up.
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { fleet } from "../support/fleet.ts";
import { describeServer } from "../support/servers/suite.ts";
import { SERVER_KINDS } from "../support/servers.ts";
import { withParameters } from "../support/stores.ts";
import { tempDirectory } from "../support/temp.ts";
import { describeBeside, release, today } from "./support.ts";

const PAUSE_MS = 40;
const RESERVE_MS = 1500;
/** A server that is starting may leave a call unanswered, so a client must have time for several tries. */
const STORE_SETTINGS = { timeoutMs: 10_000 };

/** What one host runs: how each client opens, how it draws, and the counter or the IDs that it draws from. */
const CLIENTS = [
  // Its grant outlasts the test, so it must never even wait.
  ["ids", "openGenerator", { reserveMs: 300_000 }, (ids) => ids.next()],
  ["ids", "openGenerator", { reserveMs: RESERVE_MS }, (ids) => ids.nextAsync()],
  ["ids", "openGenerator", { onDemand: true }, (ids) => ids.nextAsync()],
  ["orders", "openSequence", { name: "orders", blockSize: 5 }, (orders) => orders.next()],
  ["invoices", "openSequence", { name: "invoices", strict: true }, (invoices) => invoices.next()],
  ["invoices/a", "openSequence", { name: "invoices", strict: true }, (invoices) => invoices.scope("a").next()],
];

/** Hosts whose clients draw until they are stopped, and all that they drew, threw and raised. */
function hostsOn(store) {
  const [drawn, failures, events] = [[], [], []];
  const running = new Set<{ draws: number }>();

  async function startClient(version, [counter, open, options, draw]) {
    const client = await version[open]({ store, ...options, onEvent: (event) => events.push(event) });
    const state = { draws: 0 };
    running.add(state);
    const loop = (async () => {
      for (; running.has(state); state.draws++, await sleep(PAUSE_MS)) {
        drawn.push({ counter, client, value: await draw(client) });
      }
    })().catch((error) => failures.push(`${version.name}, ${JSON.stringify(options)}: ${error.message}`));
    async function stop() {
      running.delete(state);
      await loop;
      await client.close();
    }
    onTestFinished(() => void running.delete(state));
    return stop;
  }

  return {
    drawn,
    events,
    /** Resolves to the function that stops the host. */
    async start(version) {
      const stops = await Promise.all(CLIENTS.map((client) => startClient(version, client)));
      return () => Promise.all(stops.map((stop) => stop()));
    },
    /** Waits until each client has drawn for long enough to have needed the store again. */
    async expectProgress() {
      const goals = [...running].map((state) => [state, state.draws + 10]);
      await sleep(RESERVE_MS);
      const done = () => failures.length > 0 || goals.every(([{ draws }, goal]) => draws >= goal);
      await vi.waitUntil(done, { timeout: 90_000 });
      expect(failures).toEqual([]);
    },
  };
}

/** The values, and for IDs the ticks of a node, that two clients have used. A random counter can hide those. */
function usedTwice(drawn) {
  const users = new Map();
  return drawn.flatMap(({ counter, client, value }) => {
    const { node, time } = client.layout?.decode(value) ?? {};
    const key = `${counter} ${time === undefined ? value : `${node} ${time.getTime()}`}`;
    const user = users.get(key);
    users.set(key, client);
    return user === undefined || (user === client && time !== undefined) ? [] : [key];
  });
}

async function upgrade(store, restart) {
  // Few nodes, so that each is used by both versions.
  await release.cli(store, "init --leasable 0-7");
  const { start, expectProgress, drawn, events } = hostsOn(store);
  const stopFirstOld = await start(release);
  const stopFirstNew = await start(today);
  await expectProgress();
  await restart();
  await expectProgress();
  // An old host comes back, as after a crash or a rollback.
  await stopFirstOld();
  const stopSecondOld = await start(release);
  await expectProgress();
  await stopSecondOld();
  const stopSecondNew = await start(today);
  await expectProgress();
  await Promise.all([stopFirstNew(), stopSecondNew()]);

  expect(usedTwice(drawn)).toEqual([]);
  expect(events.filter(({ type }) => type === "takeover" || type === "store-forgot")).toEqual([]);
  expect(JSON.parse(await today.cli(store, "nodes --json"))).toMatchObject({
    floor: null,
    halted: false,
    takeoverMarginMs: 15_000,
  });
  expect(JSON.parse(await release.cli(store, "nodes --json")).floor).toBeNull();
}

describeBeside(() => {
  const PROMISE = "a rolling upgrade repeats nothing, stops nothing and causes no takeover";

  test(`on the file store, ${PROMISE}`, () => upgrade(tempDirectory(), () => {}));

  for (const kind of SERVER_KINDS) {
    describeServer(kind, `on ${kind}, across a kill -9 of the server`, (server) => {
      test(PROMISE, async () =>
        upgrade(withParameters(await server().freshUrl(), STORE_SETTINGS), () => server().restart()),
      );
    });
  }

  describe.each([
    ["a sequence", (sequence) => sequence],
    ["a scope", (sequence) => sequence.scope("a")],
  ])("after a takeover that version 0.2 recorded, %s", (_, counterOf) => {
    /** The value that `version` gives first, and the one that version 0.2 then gives. */
    async function drawAfterTakeover(version, options, count) {
      const { link, failOver } = fleet({}, {});
      vi.useRealTimers();
      const open = (by) => by.openSequence({ store: link().store, name: "orders", strict: true, ...options });
      const maker = await release.openSequence({ store: link().store, name: "other", create: true });
      await maker.close();
      await counterOf(await open(release)).nextRange(count);
      failOver();
      const old = await open(release);
      return [await counterOf(await open(version)).next(), await counterOf(old).next()];
    }

    test.each([
      [{}, 1],
      [{}, 5000],
      [{ max: 1601 }, 1],
      [{ step: 3 }, 1],
      [{ afterFailover: { skip: 7 } }, 1],
    ])("with %o and %i values drawn skips just as version 0.2 does, and only once", async (options, count) => {
      expect(await drawAfterTakeover(today, options, count)).toEqual(await drawAfterTakeover(release, options, count));
    });
  });
});
