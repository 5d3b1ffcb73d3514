import { expect, test } from "vitest";
import { refusal } from "../../support/errors.ts";
import { command, cutReplica, waitUntil } from "../../support/servers/redis-admin.ts";
import { describeUnless } from "../../support/servers/suite.ts";
import { missingProgram } from "../../support/servers.ts";
import { failureOf, open } from "../../support/stores.ts";
import { eventually } from "../../support/time.ts";
import { attach, routingProxy, startRedis, userWithout } from "./support.ts";

const ONE = { replicas: 1 };

async function startPair() {
  const [primary, replica] = await Promise.all([startRedis(), startRedis()]);
  await attach(replica, primary);
  return { primary, replica };
}

describeUnless(missingProgram("redis"), "a swap that waits for Redis replicas", () => {
  test("is acknowledged only once the replica has it, and holds up no other call meanwhile", async () => {
    const { primary, replica } = await startPair();
    const store = await open(primary.url);
    expect(await store.swap("a", undefined, "x", ONE)).toBe(true);
    replica.freeze();
    let acknowledged = 0;
    const swaps = [["a", "x"], ...Array.from({ length: 200 }, (_, n) => [`b/${n}`])].map(([key, expected]) =>
      store.swap(key, expected, "x", ONE).finally(() => acknowledged++),
    );
    expect(await store.swap("a", "other", "y", ONE)).toBe(false);
    expect(await store.get("b/199")).toBe("x");
    expect(await store.swap("c", undefined, "x")).toBe(true);
    expect(acknowledged).toBe(0);
    replica.thaw();
    expect(await Promise.all(swaps)).toEqual(Array(201).fill(true));
    expect(await command(replica.port, "HGET", "graupel:values", "b/199")).toBe("x");
  });

  test("rejects and names the replicas when too few get it, even if it changes no value", async () => {
    const { primary, replica } = await startPair();
    await (await open(primary.url)).swap("a", undefined, "x", ONE);
    const store = await open(primary.url, { timeoutMs: 750 });
    const expectRefusal = async (replicas, message) => {
      const error = await eventually(async () => {
        const outcome = await store.swap("a", "x", "x", { replicas }).catch((thrown) => thrown);
        expect(`${outcome}`).not.toMatch(/did not answer/);
        return outcome;
      });
      expect(error).toEqual(refusal("STORE_UNAVAILABLE", message));
    };
    await expectRefusal(2, /of 2 replicas confirmed/);
    await cutReplica(replica.port);
    await expectRefusal(1, /0 of 1 replica confirmed/);
  });

  test("is not fooled when a proxy has another server, with a replica of its own, answer for it", async () => {
    const [first, second] = await Promise.all([startPair(), startPair()]);
    await (await open(second.primary.url)).swap("ahead", undefined, "x".repeat(10_000), ONE);
    let backend = first;
    const url = await routingProxy((words) => {
      const { port } = backend.primary;
      if (words.includes("the write")) backend = second;
      return port;
    });
    await cutReplica(first.replica.port);
    const swap = (await open(url)).swap("a", undefined, "the write", ONE);
    await expect(swap).rejects.toEqual(refusal("STORE_UNAVAILABLE", /changed before 1 replica/));
  });

  test("is not fooled by a WAIT that is answered on a connection which never saw the write", async () => {
    const [{ primary, replica }, other] = await Promise.all([startPair(), startPair()]);
    let [waits, acknowledged] = [0, false];
    const url = await routingProxy(([name]) => (name === "wait" && ++waits ? other.primary : primary).port);
    replica.freeze();
    const swap = (await open(url)).swap("a", undefined, "x", ONE).finally(() => (acknowledged = true));
    await waitUntil("it has asked again", async () => waits > 2 || acknowledged);
    expect(acknowledged).toBe(false);
    replica.thaw();
    expect(await swap).toBe(true);
  });

  test("is checked beforehand for its rights and its replicas", async () => {
    const { primary } = await startPair();
    const check = async (url, count) => (await open(url)).checkReplicas(count);
    await check(primary.url, 1);
    expect(await failureOf(check(primary.url, 2))).toEqual(refusal("STORE_UNAVAILABLE", /1 replica online/));
    expect(await failureOf(check(await userWithout(primary, "-wait"), 1))).toEqual(refusal("STORE_DENIED", /WAIT/));
    const blind = await userWithout(primary, "-info");
    expect(await failureOf(check(blind, 1))).toEqual(refusal("STORE_DENIED", /INFO/));
    const store = await open(blind, { allowDataLoss: true });
    expect(await failureOf(store.swap("a", undefined, "x", ONE))).toEqual(refusal("STORE_UNAVAILABLE", /INFO/));
    expect(await store.get("a")).toBeUndefined();
  });
});
