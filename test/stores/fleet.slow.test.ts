// Generators on real servers.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { layouts, openGenerator } from "../../src/index.ts";
import { refusal } from "../support/errors.ts";
import { describeServer } from "../support/servers/suite.ts";
import { ALL_KINDS } from "../support/servers.ts";
import { carries, closing, failureOf, faultsOf, open, PATIENT, proxyTo, withParameters } from "../support/stores.ts";
import { eventually } from "../support/time.ts";

async function generator(store, options) {
  return closing(await openGenerator({ store, create: true, neverUsed: true, ...options }));
}

for (const kind of ALL_KINDS) {
  describeServer(kind, kind, (server) => {
    test("100 generators that open at once on an empty store get 100 nodes", async () => {
      const url = await server().freshUrl();
      const stores = [await open(url), await open(url)];
      const fleet = await Promise.all(Array.from({ length: 100 }, (_, n) => generator(stores[n % 2], PATIENT)));
      expect(new Set(fleet.map((ids) => ids.layout.decode(ids.next()).node)).size).toBe(100);
    });

    test("with the server dead a generator mints to the end of its grant, refuses, and goes on after", async () => {
      const alarms = [];
      const onEvent = (event) => event.level === "alarm" && alarms.push(event);
      const url = await server().freshUrl();
      const ids = await generator(await open(url), { reserveMs: 1500, onEvent });
      let last = await ids.nextAsync();
      await server().kill();
      await eventually(() =>
        expect(() => {
          last = ids.next();
        }).toThrow(refusal("GRANT_EXPIRED")),
      );
      expect(ids.status().grantLeftMs).toBe(0);
      await server().restart();
      expect(await ids.nextAsync()).toBeGreaterThan(last);
      expect(alarms).toEqual([]);
    });

    test("a claim whose reply is lost takes one node, and not two", async () => {
      const url = await server().freshUrl();
      const [direct, proxy] = [await open(url), await proxyTo(url)];
      await generator(direct);
      const store = await open(proxy.url);
      let dropped;
      function swap(key, expected, next, options) {
        dropped ??= proxy.dropReply(carries(next));
        return store.swap(key, expected, next, options);
      }
      await generator({ ...store, swap });
      await dropped;
      expect(await direct.list("default/node/")).toHaveLength(2);
    });

    test("a store without init, another layout and a damaged record each get their own error", async () => {
      const url = withParameters(await server().freshUrl(), PATIENT);
      const failure = (options) => failureOf(openGenerator({ store: url, ...options }));
      expect(await failure()).toEqual(refusal("NOT_INITIALIZED", /graupel init/));
      await generator(url);
      expect(await failure({ layout: layouts.twitter })).toEqual(refusal("LAYOUT_MISMATCH"));
      const store = await open(url);
      await store.swap("broken/meta", undefined, "{");
      expect(await failure({ namespace: "broken", create: true })).toEqual(refusal("STORE_DAMAGED", /broken\/meta/));
      expect(await store.get("broken/meta")).toBe("{");
    });

    test("a namespace is plain text or is refused, and letter case counts", async () => {
      const store = await open(await server().freshUrl());
      for (const namespace of ["a'b", 'a"b', "a/b", "a\\b", "..", "a..b", "a%", "a*"]) {
        await expect(openGenerator({ store, namespace, create: true })).rejects.toEqual(refusal("INVALID_ARGUMENT"));
      }
      for (const namespace of ["orders", "Orders", "order_", "order", "zookeeper"]) {
        await expect(openGenerator({ store, namespace })).rejects.toEqual(refusal("NOT_INITIALIZED"));
        await generator(store, { namespace, node: 0 });
        expect(await store.list(`${namespace}/`)).toHaveLength(2);
      }
    });
  });
}

for (const kind of ["etcd", "zookeeper"]) {
  describeServer(
    kind,
    `three members of ${kind}`,
    (server) => {
      test("the leader is killed while generators renew and claim, and no ID repeats", async () => {
        const url = await server().freshUrl();
        const stores = await Promise.all([1, 2, 3, 4].map(() => open(url, { timeoutMs: 2000 })));
        // Eight nodes, so that each passes from holder to holder.
        const layout = { epoch: "2020-01-01", fields: { time: 41, node: 3, sequence: 12 } };
        const [minted, alarms, claims] = [[], [], [0, 0, 0, 0]];
        const options = {
          layout,
          create: true,
          reserveMs: 1000,
          onEvent: (e) => e.level === "alarm" && alarms.push(e),
        };
        const steady = await Promise.all(stores.map((store) => eventually(() => generator(store, options))));
        let running = true;
        onTestFinished(() => {
          running = false;
        });
        const loops = stores.map(async (store, n) => {
          for (; running; await sleep(10)) {
            const brief = await openGenerator({ store, ...options }).catch((error) => {
              if (!error.retryable) throw error;
            });
            if (!brief) continue;
            minted.push(...(await brief.nextManyAsync(20)), ...(await steady[n].nextManyAsync(20)));
            await brief.close();
            claims[n]++;
          }
        });
        const progress = () => {
          const counts = () => [...claims, ...steady.map((ids) => ids.status().renewals)];
          const before = counts();
          return eventually(() => expect(counts().filter((count, n) => count < before[n] + 3)).toEqual([]));
        };

        for (let round = 0; round < 2; round++) {
          await progress();
          const leader = await eventually(() => server().leader());
          await leader.kill();
          await progress();
          await leader.restart();
        }
        running = false;
        await Promise.all(loops);
        expect(new Set(minted).size).toBe(minted.length);
        expect(alarms).toEqual([]);
      });

      test("a member that is frozen costs a new client no call", async () => {
        const leader = await eventually(() => server().leader());
        const follower = server().members.find((member) => member !== leader);
        follower.freeze();
        onTestFinished(follower.thaw);
        const stores = await Promise.all(Array.from({ length: 20 }, () => open(server().url)));
        expect(await Promise.all(stores.map((store, n) => store.swap(`frozen/${n}`, undefined, "x")))).not.toContain(
          false,
        );
      });

      test("a member that is cut off from the rest does not answer from its own copy", async () => {
        const path = new URL((await server().freshUrl()).replace(/,[^/]*/, "")).pathname;
        const leader = await eventually(() => server().leader());
        const follower = server().members.find((member) => member !== leader);
        const at = ({ port }, parameters) => open(`${kind}://127.0.0.1:${port}${path}`, parameters);
        const [writer, reader] = [await at(leader), await at(follower, { timeoutMs: 1000 })];
        await writer.swap("a", undefined, "x");
        const subjects = kind === "etcd" ? ["durability", "history"] : ["durability"];
        expect(await faultsOf(writer)).toMatchObject(subjects.map((subject) => ({ level: "ok", subject })));
        expect(await eventually(() => reader.get("a"))).toBe("x");
        for (const member of server().members) if (member !== follower) member.freeze();
        onTestFinished(() => server().thaw());
        await expect(reader.get("a")).rejects.toEqual(refusal("STORE_UNAVAILABLE"));
      });
    },
    { members: 3 },
  );
}
