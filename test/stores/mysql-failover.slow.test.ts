import { expect, onTestFinished, test } from "vitest";
import { openStore } from "../../src/stores/open.ts";
import { storeConformance } from "../../src/testing/index.ts";
import { refusal } from "../support/errors.ts";
import { missingMysql, startReplicatedMysql } from "../support/replication/mysql.ts";
import { freePort } from "../support/servers/ports.ts";
import { open, PATIENT, withParameters } from "../support/stores.ts";
import { eventually } from "../support/time.ts";
import { describePair } from "./pairs.ts";
import {
  connectTo,
  cutUntilTestEnds,
  freezeUntilTestEnds,
  guarded,
  ONE_REPLICA,
  storeBehindProxy,
  testFailovers,
  valueOnReplica,
} from "./sql-failover.ts";

const PRODUCTS = {
  mysql: {
    semiSync: "rpl_semi_sync_source",
    follow: "CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT",
    lockWaits: "SELECT 1 FROM performance_schema.data_lock_waits",
  },
  mariadb: {
    semiSync: "rpl_semi_sync_master",
    follow: "CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT",
    lockWaits: `SELECT 1 FROM information_schema.global_status
      WHERE variable_name = 'innodb_row_lock_current_waits' AND variable_value > 0`,
  },
};
const AN_HOUR_MS = 3_600_000;

for (const [product, { semiSync, follow, lockWaits }] of Object.entries(PRODUCTS)) {
  const start = () => startReplicatedMysql(product, { confirmsReplicas: true });

  describePair(missingMysql(product), `${product} with a writable replica`, start, (pair) => {
    const admin = (sql) => pair().primary().query(sql);

    async function setUntilTestEnds(name, value) {
      const [{ old }] = await admin(`SELECT @@global.${name} AS old`);
      await admin(`SET GLOBAL ${name} = ${value}`);
      onTestFinished(() => admin(`SET GLOBAL ${name} = ${old}`));
    }

    // The adapter's other tests run on MariaDB. The cases about terms follow, and its lists have no pages.
    if (product === "mysql") {
      for (const { name, run } of storeConformance(() => openStore(withParameters(pair().url, PATIENT)))) {
        if (!/terms|page size/.test(name)) test(name, run);
      }
    }

    testFailovers(pair, { lockWaits });

    if (product === "mysql") {
      test("a transaction with a tagged GTID leaves the term as it is, and as an untagged server's is", async () => {
        const { store, key, guard } = await guarded(pair().url);
        const session = await connectTo(pair().url.replace("//app@", "//root@"));
        const [[{ untagged }]] = await session.run(`SELECT LEFT(SHA2(GTID_SUBTRACT(@@gtid_executed,
          CONCAT(@@server_uuid, ':1-9223372036854775806')), 256), 16) AS untagged`);
        await session.run("SET gtid_next = 'AUTOMATIC:batch'");
        await session.run("CREATE TABLE tagged (n int PRIMARY KEY)");
        expect(await store.term(guard.term)).toMatchObject({ id: guard.term, continues: true });
        expect(guard.term).toContain(untagged);
        expect(await store.swap(key, undefined, "x", { guard })).toBe(true);
      });
    }

    test("with binlog_format = MIXED, the replica gets a guarded swap", async () => {
      await setUntilTestEnds("binlog_format", "MIXED");
      const { store, key, guard } = await guarded(pair().url);
      await store.swap(key, undefined, "x", { guard });
      await store.swap(key, "x", "y", { guard });
      expect(await valueOnReplica(pair(), key)).toBe("y");
    });

    test("with binlog_format = STATEMENT there is no term, and the replica does not diverge", async () => {
      const { key, guard, entry } = await guarded(pair().url);
      await setUntilTestEnds("binlog_format", "STATEMENT");
      const store = await open(pair().url);
      expect(await store.term(guard.term)).toBeUndefined();
      expect(await store.swap(key, "absent", "x", { guard })).toBe(false);
      expect(await store.swap(key, undefined, "x", { guard })).toBe(true);
      expect(await store.swap(key, "x", "y", { guard })).toBe(true);
      expect(await store.swap(key, "y", "z", { guard: { ...guard, entry: { ...entry, value: "" } } })).toBe(false);
      expect(await valueOnReplica(pair(), key)).toBe("y");
      await expect(store.checkReplicas(1)).rejects.toThrow(/ROW or MIXED/);
      expect(await store.diagnose()).toContainEqual(expect.objectContaining({ subject: "binary log" }));
    });

    test.each(["galera/1", "group/1", "postgres/1/1"])(
      "the term %s of another kind of server is refused",
      async (term) => {
        const { store, key } = await guarded(pair().url);
        expect(await store.swap(key, undefined, "x", { guard: { term } })).toBe(false);
      },
    );

    test("a replica that has lost its source is still a replica", async () => {
      await cutUntilTestEnds(pair());
      await expect((await open(pair().replica().url)).get("a")).rejects.toThrow(/is a replica/);
    });

    test("a replica on a named channel is refused, for a user who may see its status", async () => {
      const channel = "FOR CHANNEL 'other'";
      onTestFinished(() => admin(`STOP REPLICA ${channel}; RESET REPLICA ALL ${channel}`));
      await admin(`${follow} = ${await freePort()} ${channel}; START REPLICA SQL_THREAD ${channel}`);
      await expect((await open(pair().primary().adminUrl)).get("a")).rejects.toThrow(/is a replica/);
    });

    test("without semi-synchronous replication, the check and the findings say what to turn on", async () => {
      await setUntilTestEnds(`${semiSync}_enabled`, "OFF");
      const store = await open(pair().url);
      await expect(store.checkReplicas(1)).rejects.toThrow(`${semiSync}_enabled = ON`);
      expect(await (await open(pair().primary().adminUrl)).diagnose()).toContainEqual({
        level: "warn",
        subject: "replication",
        message: "Replication is asynchronous.",
        remedy: expect.stringContaining(`${semiSync}_enabled`),
      });
    });

    /** Starts a swap that waits for a frozen replica, and resolves once the server has committed it all the same. */
    async function swapEndedBy(endWait, beforeStatement = () => {}) {
      const { key, store: direct } = await guarded(pair().url);
      await pair().rejoin();
      const backend = await connectTo(pair().url);
      const store = storeBehindProxy(pair().url, () => Promise.resolve(beforeStatement()).then(() => backend));
      freezeUntilTestEnds(pair());
      const swap = store.swap(key, undefined, "x", ONE_REPLICA).catch((error) => error);
      await endWait?.();
      const outcome = await swap;
      expect(await direct.get(key), "the server's own copy").toBe("x");
      return outcome;
    }

    const waitingSession = () =>
      eventually(
        async () =>
          (await admin("SELECT id FROM information_schema.processlist WHERE state LIKE '%semi-sync ACK%'"))[0].id,
      );

    test("a commit that the server's timeout let through is not confirmed", async () => {
      // Only once the swap begins: a slow write of the set-up would else time out first, and turn the wait off.
      let shortened;
      const shorten = () => (shortened ??= setUntilTestEnds(`${semiSync}_timeout`, 50));
      expect(await swapEndedBy(undefined, shorten)).toEqual(
        refusal("STORE_UNAVAILABLE", /1 replica.*without their answer/),
      );
    });

    test("after a timeout, a swap is confirmed once the replica is back, with no other writer's help", async () => {
      const { store, key } = await guarded(pair().url);
      const observer = await open(pair().url);
      await setUntilTestEnds(`${semiSync}_timeout`, 50);
      freezeUntilTestEnds(pair());
      await store.swap(key, undefined, "x");
      await admin(`SET GLOBAL ${semiSync}_timeout = ${AN_HOUR_MS}`);
      let thawed = false;
      const swap = store.swap(key, "x", "y", ONE_REPLICA).then((won) => won && thawed);
      await eventually(async () => expect(await observer.get(key)).toBe("y"));
      thawed = true;
      pair().replica().thaw();
      expect(await swap).toBe(true);
    });

    test("a commit that was let through by turning the wait off and on is not confirmed", async () => {
      await setUntilTestEnds(`${semiSync}_timeout`, AN_HOUR_MS);
      let toggled;
      const toggle = async () => {
        await waitingSession();
        toggled = admin(`SET GLOBAL ${semiSync}_enabled = OFF; SET GLOBAL ${semiSync}_enabled = ON`);
      };
      expect(await swapEndedBy(toggle, () => toggled)).toEqual(refusal("STORE_UNAVAILABLE", /1 replica/));
    });

    // MySQL lets no KILL end the wait.
    if (product === "mariadb") {
      test("a commit whose wait was killed is not confirmed", async () => {
        await setUntilTestEnds(`${semiSync}_timeout`, AN_HOUR_MS);
        const kill = async () => admin(`KILL QUERY ${await waitingSession()}`);
        expect(await swapEndedBy(kill)).toEqual(refusal("STORE_UNAVAILABLE"));
      });
    }
  });
}
