// PostgreSQL shows a commit whose wait for a synchronous standby was cut short, though a failover will lose it.
import pg from "pg";
import { describe, expect, test } from "vitest";
import { openBackfill } from "../../src/backfill/index.ts";
import { openGenerator } from "../../src/index.ts";
import { openSequence } from "../../src/sequence/index.ts";
import { postgresStore } from "../../src/stores/sql/postgres.ts";
import { graupel } from "../support/cli.ts";
import { startReplicatedPostgres } from "../support/replication/postgres.ts";
import { missingProgram } from "../support/servers.ts";
import { closing, PATIENT, withParameters } from "../support/stores.ts";
import { eventually } from "../support/time.ts";
import { describePair } from "./pairs.ts";

const PAST = { from: new Date("2024-01-01T00:00:00Z"), to: new Date("2024-01-02T00:00:00Z") };
/** The write, and the two tries that find its bytes there. */
const INTERRUPTIONS = 3;

async function sequenceWriter(options, mode) {
  const open = async () => closing(await openSequence({ ...options, create: true, name: "orders", ...mode }));
  const sequence = await open();
  const before = [];
  // So many writes that a connection of the store's own has prepared its statements.
  while (before.length < 300) before.push(...(await sequence.nextMany(10)));
  return {
    write: () => sequence.nextMany(100),
    rival: async () => [...before, ...(await (await open()).nextMany(100))],
  };
}

/**
 * Each prepares while the standby is there. `write` needs the store, and `rival` is a new client that wants the same.
 * Both resolve to what they were given.
 */
const WRITERS = {
  "a block sequence": (options) => sequenceWriter(options, { blockSize: 10 }),
  "a strict sequence": (options) => sequenceWriter(options, { strict: true }),
  async "a generator's claim"(options) {
    const claim = async () => {
      const ids = closing(await openGenerator(options));
      return [ids.layout.decode(await ids.nextAsync()).node];
    };
    return { write: claim, rival: claim };
  },
  async "a backfill"(options) {
    const mint = async (name) => [closing(await openBackfill({ ...options, ...PAST, name })).at(PAST.from)];
    return { write: () => mint("first"), rival: () => mint("second") };
  },
};

const start = () => startReplicatedPostgres({ synchronous: true });

describePair(missingProgram("postgres"), "a synchronous standby that is cut off", start, (pair) => {
  /** Cuts short each wait of one client, until `call` ends or has waited `INTERRUPTIONS` times. */
  async function outcomeUnder(interrupt, client, call) {
    let outcome = "still trying";
    call.then(
      () => (outcome = "succeeded"),
      () => (outcome = "failed"),
    );
    const interrupted = new Set();
    await eventually(async () => {
      const waits = await pair()
        .primary()
        .query(`SELECT backend_xid, ${interrupt}(pid) FROM pg_stat_activity
          WHERE wait_event = 'SyncRep' AND application_name = '${client}'`);
      for (const wait of waits) interrupted.add(wait.backend_xid);
      expect(outcome !== "still trying" || interrupted.size >= INTERRUPTIONS).toBe(true);
    });
    return outcome;
  }

  const urlFor = (client) => withParameters(pair().url, { ...PATIENT, application_name: client });
  const runInit = (client, ...flags) =>
    graupel(["init", "--store", urlFor(client), "--namespace", client, "--never-used", ...flags]);

  const STORES = {
    "a URL": urlFor,
    "a borrowed pool": (client) => {
      const pool = new pg.Pool({ connectionString: pair().url, application_name: client });
      closing(pool, () => pool.end());
      return closing(postgresStore(pool, PATIENT));
    },
  };

  describe.each([
    ["pg_terminate_backend", "notice"],
    ["pg_cancel_backend", "notice"],
    ["pg_cancel_backend", "error"],
  ])("%s, with client_min_messages = %s", (interrupt, level) => {
    test("lets no writer succeed, and after promotion each goes on with no repeat and no alarm", async () => {
      await pair().primary().query(`ALTER ROLE app SET client_min_messages = ${level}`);
      const alarms = [];
      const onEvent = (event) => event.level === "alarm" && alarms.push(event);
      const writers = [];
      for (const [source, storeFor] of Object.entries(STORES)) {
        for (const [name, prepare] of Object.entries(WRITERS)) {
          const client = `${interrupt}-${level}-${writers.length}`;
          const options = { store: storeFor(client), namespace: client, onEvent };
          // As befits a synchronous standby. A takeover's bar and halt would hide a repeat.
          await runInit(client, "--failover", "lossless", "--leasable", "0-1", "--backfill", "1008-1023");
          const writer = await prepare(options);
          writers.push({ ...writer, client, title: `${name} on ${source}` });
        }
      }
      await pair().caughtUp();
      await pair().cutReplication();

      const calls = writers.map(({ write }) => write());
      await Promise.all(
        writers.map(async ({ client, title }, n) => {
          expect.soft(await outcomeUnder(interrupt, client, calls[n]), title).toBe("still trying");
        }),
      );
      await pair().failOver();
      await pair().rejoin();

      for (const [n, { rival, title }] of writers.entries()) {
        const given = [...(await calls[n]), ...(await rival())];
        expect.soft(given.length - new Set(given).size, `repeats of ${title}`).toBe(0);
      }
      expect(alarms).toEqual([]);
    });

    test("never lets init succeed, however often it is run", async () => {
      const client = `${interrupt}-${level}-init`;
      await pair().cutReplication();
      closing(pair(), () => pair().rejoin());
      for (const run of ["first", "second"]) {
        const call = runInit(client).then(({ status }) => expect(status).toBe(0));
        expect.soft(await outcomeUnder(interrupt, client, call), `the ${run} run`).not.toBe("succeeded");
      }
    });
  });
});
