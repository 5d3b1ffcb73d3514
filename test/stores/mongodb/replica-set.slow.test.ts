import { beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { mongodbStore } from "../../../src/stores/mongodb/index.ts";
import { refusal } from "../../support/errors.ts";
import { commandMongodb } from "../../support/servers/mongodb.ts";
import { freePort } from "../../support/servers/ports.ts";
import { describeServer } from "../../support/servers/suite.ts";
import {
  closing,
  faultsOf,
  open,
  PATIENT,
  runWithStore,
  testConformance,
  withParameters,
} from "../../support/stores.ts";
import { eventually } from "../../support/time.ts";
import { CARELESS, clientOf, finding } from "./support.ts";

const TEST_COMMANDS = ["--setParameter=enableTestCommands=1"];
const DIRECT = { directConnection: true };
const UNAVAILABLE = refusal("STORE_UNAVAILABLE");
/** No election happens unless a test asks for one, however slow the machine. */
const NEVER_MS = 3_600_000;

describeServer(
  "mongodb",
  "a replica set of three",
  (server) => {
    const others = (member) => server().members.filter((other) => other !== member);
    const only = ({ port }, url) => withParameters(url.replace(/\/\/[^/]*/, `//127.0.0.1:${port}`), DIRECT);

    const reconfigure = (change) =>
      eventually(async () => {
        const primary = await server().leader();
        const { config } = await commandMongodb(primary, { replSetGetConfig: 1 });
        change(config);
        await commandMongodb(primary, { replSetReconfig: { ...config, version: config.version + 1 } });
      });

    async function promote(member) {
      await eventually(async () => {
        await commandMongodb(member, { replSetStepUp: 1 });
        expect(await commandMongodb(member, { hello: 1 })).toMatchObject({ isWritablePrimary: true });
      });
    }

    /** Stores on one fresh database that holds a = x, for a URL and a client that both ask for the least. */
    async function carelessStores() {
      const url = await server().freshUrl();
      await (await open(url)).swap("a", undefined, "x");
      const options = { timeoutMs: 700 };
      const stores = [
        await open(url, { ...CARELESS, ...options }),
        closing(mongodbStore(clientOf(url, CARELESS), options)),
      ];
      for (const store of stores) await eventually(() => store.get("a"));
      return { url, stores };
    }

    /** Until the test ends, the primary stays one, and nothing that it writes reaches another member. */
    async function stopReplication() {
      const primary = await server().elected();
      const set = (mode) =>
        Promise.all(
          others(primary).map((one) => commandMongodb(one, { configureFailPoint: "stopReplProducer", mode })),
        );
      await set("alwaysOn");
      onTestFinished(() => set("off"));
      // A fetch that was under way may still carry one write.
      const writeConcern = { w: "majority", wtimeout: 500 };
      await eventually(() =>
        expect(commandMongodb(primary, { insert: "x", documents: [{}], writeConcern }, "x")).rejects.toThrow(
          /timed out/,
        ),
      );
      return { primary, resume: () => set("off") };
    }

    beforeAll(() => reconfigure(({ settings }) => Object.assign(settings, { electionTimeoutMillis: NEVER_MS })));

    describe("conformance", () => testConformance(() => mongodbStore(server().url, PATIENT)));

    test("three members that hold data get no warning", async () => {
      expect(await faultsOf(await open(server().url))).toEqual([finding("ok", /journals of a majority/)]);
    });

    test("a process that never closes its store ends by itself", async () => {
      const body = `await store.get("a"); await new Promise((go) => setTimeout(go, 1000)); console.log("done");`;
      expect(await runWithStore(withParameters(server().url, PATIENT), body)).toEqual({ stdout: "done\n", stderr: "" });
    });

    test("a secondary leads to the primary, and by itself answers nothing", async () => {
      const [secondary] = others(await server().elected());
      const url = only(secondary, await server().freshUrl());
      await expect((await open(url)).list("")).rejects.toEqual(refusal("STORE_UNAVAILABLE", /replica/));
      expect(await (await open(url, { directConnection: false })).swap("a", undefined, "x")).toBe(true);
    });

    test("a member that is frozen costs a new client no call", async () => {
      const [secondary] = others(await server().elected());
      secondary.freeze();
      onTestFinished(secondary.thaw);
      expect(await (await open(server().url, { timeoutMs: 20_000 })).get("a")).toBeUndefined();
    });

    test("each write asks for a majority and the journal, and is not retryable, whatever the client sets", async () => {
      const client = clientOf(await server().freshUrl(), { ...CARELESS, retryWrites: true, monitorCommands: true });
      const writes = [];
      client.on("commandStarted", ({ command }) => (command.insert ?? command.update) && writes.push(command));
      const store = closing(mongodbStore(client, PATIENT));
      await store.swap("a", undefined, "x");
      await store.swap("a", "x", "y");
      const durable = { writeConcern: { w: "majority", j: true } };
      expect(writes).toMatchObject([durable, durable]);
      expect(writes.filter((write) => "txnNumber" in write)).toEqual([]);
    });

    test("a write is not acknowledged by a member that was a standalone server when it was surveyed", async () => {
      const client = clientOf(await server().freshUrl());
      const hello = vi.fn().mockResolvedValueOnce({ isWritablePrimary: true });
      const admin = { command: async (body) => (body.hello && (await hello())) || client.db("admin").command(body) };
      const converted = { startSession() {}, db: (name) => (name === "admin" ? admin : client.db(name)) };
      const store = closing(mongodbStore(converted, PATIENT));
      await expect(store.swap("a", undefined, "x")).rejects.toEqual(refusal("STORE_UNAVAILABLE", /joined a replica/));
      expect(await store.swap("a", "x", "y")).toBe(true);
    });

    test("a write that only the primary has is neither acknowledged nor read", async () => {
      const { url, stores } = await carelessStores();
      const { primary } = await stopReplication();
      await Promise.all(
        stores.map((store, n) => expect(store.swap(`b${n}`, undefined, "y")).rejects.toEqual(UNAVAILABLE)),
      );
      await expect((await open(url, { timeoutMs: 700 })).get("b0")).rejects.toEqual(UNAVAILABLE);
      expect(await (await open(only(primary, url), CARELESS)).list("")).toEqual([{ key: "a", value: "x" }]);
    });

    test.each([
      ["answers no get", (store) => store.get("a")],
      ["confirms no swap to the same value", (store) => store.swap("a", "x", "x")],
    ])("a primary that cannot tell whether it has been replaced %s", async (_, call) => {
      const { stores } = await carelessStores();
      // All that it holds is committed, so only a new write makes it ask the others.
      for (const secondary of others(await server().elected())) secondary.freeze();
      onTestFinished(() => server().thaw());
      for (const store of stores) await expect(call(store)).rejects.toEqual(UNAVAILABLE);
    });

    test("the primary is killed: what it acknowledged stays, what it did not is gone, and stores go on", async () => {
      const { stores } = await carelessStores();
      const { primary, resume } = await stopReplication();
      await expect(stores[0].swap("a", "x", "lost")).rejects.toEqual(UNAVAILABLE);
      await primary.kill();
      await resume();
      await promote(others(primary)[0]);
      for (const store of stores) expect(await eventually(() => store.get("a"))).toBe("x");
      await primary.restart(TEST_COMMANDS);
    });

    test("majority writes that need no journal, and an arbiter, are each warned of", async () => {
      await reconfigure((config) => Object.assign(config, { writeConcernMajorityJournalDefault: false }));
      const diagnose = () => eventually(async () => (await open(server().url)).diagnose());
      expect(await diagnose()).toContainEqual(finding("warn", /writeConcernMajorityJournalDefault/));

      // The server allows an arbiter only once the default write concern is explicit.
      await commandMongodb(await server().elected(), { setDefaultRWConcern: 1, defaultWriteConcern: { w: 1 } });
      const host = `127.0.0.1:${await freePort()}`;
      await reconfigure(({ members }) => members.push({ _id: 3, host, arbiterOnly: true }));
      expect(await diagnose()).toContainEqual(finding("warn", /arbiter/));
    });
  },
  { members: 3, args: TEST_COMMANDS },
);
