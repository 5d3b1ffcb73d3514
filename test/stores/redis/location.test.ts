// A client's selected database and its keyPrefix, beside URLs and beside the release, which missed them.
import { Redis } from "ioredis";
import { createClient } from "redis";
import { beforeAll, beforeEach, describe, expect, test } from "vitest";
import { openSequence } from "../../../src/sequence/index.ts";
import { redisStore } from "../../../src/stores/redis/index.ts";
import { refusal } from "../../support/errors.ts";
import { buildRelease, missingRelease } from "../../support/release.ts";
import { command } from "../../support/servers/redis-admin.ts";
import { describeServer } from "../../support/servers/suite.ts";
import { closing, failureOf, PASSWORD, PATIENT, withLogin } from "../../support/stores.ts";

const DRIVERS = {
  async redis(url, options) {
    const client = await createClient({ url, ...options }).connect();
    return closing(client, () => client.destroy());
  },
  async ioredis(url, options) {
    const client = closing(new Redis(url, options), () => client.disconnect());
    await client.ping();
    return client;
  },
};

const selecting = (driver, database) => async (url) => {
  const client = await DRIVERS[driver](url);
  await client.select(database);
  return client;
};
const prefixing = (driver, keyPrefix) => (url) => DRIVERS[driver](url, { keyPrefix });

/** The clients whose store the release kept in database 0 under `graupel`, and where their commands go. */
const MISSED = [
  { name: "redis after select(3)", connect: selecting("redis", 3), database: 3, prefix: "graupel" },
  { name: "ioredis after select(3)", connect: selecting("ioredis", 3), database: 3, prefix: "graupel" },
  { name: "redis with a keyPrefix", connect: prefixing("redis", "shop:"), database: 0, prefix: "shop:graupel" },
];

const today = { openSequence: (options) => openSequence({ ...options, neverUsed: true }), redisStore };

/** The next value of one sequence, which is made if it is not there. */
async function draw(version, source) {
  const store = closing(version.redisStore(source, PATIENT));
  const sequence = await version.openSequence({ store, name: "orders", create: true, strict: true });
  return Number(await sequence.next().finally(() => sequence.close()));
}

describeServer("redis", "the store of a Redis client", (server) => {
  const urlOf = ({ database, prefix }) => `${server().url}/${database}?prefix=${prefix}`;
  beforeEach(() => command(server().port, "FLUSHALL"));

  test.each(MISSED)("of $name has one counter with the URL of where its commands go", async (client) => {
    expect(await draw(today, await client.connect(server().url))).toBe(1);
    expect(await draw(today, urlOf(client))).toBe(2);
    expect(await draw(today, await client.connect(server().url))).toBe(3);
  });

  test("has one counter under both drivers with one keyPrefix, and another under another", async () => {
    expect(await draw(today, await prefixing("ioredis", "shop:")(server().url))).toBe(1);
    expect(await draw(today, await prefixing("redis", Buffer.from("shop:"))(server().url))).toBe(2);
    expect(await draw(today, await prefixing("redis", "blog:")(server().url))).toBe(1);
  });

  test("is refused if the keyPrefix is not text", () => {
    const client = createClient({ keyPrefix: Buffer.from([0xff]) });
    expect(() => redisStore(client)).toThrow(refusal("INVALID_ARGUMENT", /keyPrefix/));
  });

  test.each(MISSED)("of $name writes nothing until its first swap", async ({ connect }) => {
    const store = closing(redisStore(await connect(server().url), PATIENT));
    await Promise.all([store.get("a"), store.list(""), store.diagnose()]);
    expect(await command(server().port, "INFO", "keyspace")).not.toContain("keys=");
  });

  test("is not begun again in a second database by a client that moves between them", async () => {
    const client = await selecting("ioredis", 3)(server().url);
    await draw(today, client);
    await client.select(5);
    await expect(draw(today, client)).rejects.toEqual(refusal("STORE_DAMAGED", /database 3.*database 5/));
  });

  test("is begun in at most one of two databases by clients that both found none", async () => {
    const stores = [];
    for (const database of [3, 5]) {
      stores.push(closing(redisStore(await selecting("ioredis", database)(server().url), PATIENT)));
      await stores.at(-1).get("a");
    }
    expect(await stores[0].swap("a", undefined, "x")).toBe(true);
    await expect(stores[1].swap("a", undefined, "x")).rejects.toEqual(refusal("STORE_UNAVAILABLE", /elsewhere/));
    expect(await closing(redisStore(await selecting("ioredis", 3)(server().url), PATIENT)).get("a")).toBe("x");
  });

  test("opens while the client is blocked in a command of its own", async () => {
    const client = await DRIVERS.redis(`${server().url}/3`);
    client.blPop("jobs", 0).catch(() => {});
    expect(await draw(today, client)).toBe(1);
    expect(await draw(today, `${server().url}/3`)).toBe(2);
  });

  test("needs no rights outside the client's keyPrefix, nor more than the documented commands", async () => {
    const rights = "~shop:* +eval +hget +hmget +hset +zadd +zrangebylex +time +info +config|get";
    await command(server().port, "ACL", "SETUSER", "shop", "on", `>${PASSWORD}`, ...rights.split(" "));
    expect(await draw(today, await prefixing("redis", "shop:")(withLogin(server().url, "shop", PASSWORD)))).toBe(1);
  });

  // CI allows this skip, since it may run on a shallow clone.
  describe.skipIf(missingRelease()).each(MISSED)("of $name, beside the release,", (missed) => {
    const client = () => missed.connect(server().url);
    let release;
    beforeAll(async () => {
      const built = await buildRelease();
      release = { ...built.load("graupel/sequence"), ...built.load("graupel/stores") };
    });

    test("goes on with the release's counter, where the release keeps it", async () => {
      expect(await draw(release, await client())).toBe(1);
      expect(await draw(today, await client())).toBe(2);
      expect(await draw(release, await client())).toBe(3);
      const findings = await closing(redisStore(await client(), PATIENT)).diagnose();
      expect(findings).toContainEqual(expect.objectContaining({ level: "warn", subject: "location" }));
    });

    test("then lets no version begin a second one by URL, and names the URL that shares it", async () => {
      await draw(release, await client());
      await draw(today, await client());
      await expect(draw(release, urlOf(missed))).rejects.toMatchObject({ code: "STORE_DAMAGED" });
      const { message } = await failureOf(draw(today, urlOf(missed)));
      expect(await draw(today, server().url + /end the URL with (\S+)\. /.exec(message)[1])).toBe(3);
    });

    test("stops the release from beginning a second counter", async () => {
      await draw(today, await client());
      await expect(draw(release, await client())).rejects.toMatchObject({ code: "STORE_DAMAGED" });
    });

    test("follows the release if that writes between its look and its first swap", async () => {
      const store = closing(redisStore(await client(), PATIENT));
      await store.get("a");
      await closing(release.redisStore(await client(), PATIENT)).swap("a", undefined, "the release's");
      await expect(store.swap("a", undefined, "x")).rejects.toEqual(refusal("STORE_UNAVAILABLE", /Try again/));
      expect(await store.get("a")).toBe("the release's");
    });

    test("is refused where the release has made two counters, until one is deleted", async () => {
      expect(await draw(release, await client())).toBe(1);
      expect(await draw(release, urlOf(missed))).toBe(1);
      await expect(draw(today, await client())).rejects.toEqual(refusal("STORE_DAMAGED", /two stores/));
      await command(server().port, "DEL", "graupel:values", "graupel:keys");
      expect(await draw(today, await client())).toBe(2);
    });

    test("goes on with its counter after it is moved as the docs say", async () => {
      await draw(release, await client());
      await draw(today, await client());
      for (const key of ["values", "keys"]) {
        await command(
          server().port,
          "COPY",
          `graupel:${key}`,
          `${missed.prefix}:${key}`,
          "DB",
          missed.database,
          "REPLACE",
        );
      }
      await command(server().port, "DEL", "graupel:values", "graupel:keys");
      expect(await draw(today, await client())).toBe(3);
      expect(await draw(today, urlOf(missed))).toBe(4);
    });
  });
});
