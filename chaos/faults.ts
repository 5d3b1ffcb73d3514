// The faults of a host and of the store. Each fault heals before its promise resolves.
import { setTimeout as sleep } from "node:timers/promises";
import type { Server } from "../test/support/servers.ts";
import { type Network, RESERVE_MS } from "./backend.ts";
import type { TestProcess } from "./testbed.ts";

/** One machine of the fleet: a process, a clock, and a route to the store. */
export interface Host {
  child: TestProcess;
  readonly proxy: Network | undefined;
  start(): TestProcess;
  setClock(offsetMs: number): void;
}

export interface Fault {
  readonly name: string;
  /** What it acts on. No two faults of one target are active at once. */
  readonly target: string;
  /** Resolves with `false` if it had no effect. */
  inject(): Promise<boolean | undefined>;
}

const between = (least: number, most: number) => least + Math.random() * (most - least);
/** From less than a reserve to well past it. */
const someReserves = () => between(0.5, 2.5) * RESERVE_MS;
const HOUR_MS = 3_600_000;
/** Within the second that a generator tolerates, and past it. */
const STEPS_MS = [50, 500, 2000];

export function pick<T>(choices: readonly T[]): T {
  return choices[Math.floor(Math.random() * choices.length)] as T;
}

function timedFault(
  name: string,
  target: string,
  begin: () => unknown,
  lastsMs: () => number,
  end: () => unknown,
): Fault {
  return {
    name,
    target,
    async inject() {
      await begin();
      await sleep(lastsMs());
      await end();
    },
  };
}

export function processFaults(host: Host, label: string): Fault[] {
  const target = `${label} process`;
  const restart = () => {
    host.child = host.start();
  };
  const signal = (name: NodeJS.Signals) => () => host.child.signal(name);
  return [
    timedFault(
      "kill -9",
      target,
      () => host.child.kill(),
      () => between(0, 100),
      restart,
    ),
    timedFault("pause", target, signal("SIGSTOP"), () => between(1.2, 3) * RESERVE_MS, signal("SIGCONT")),
  ];
}

export function clockFaults(host: Host, label: string): Fault[] {
  const step = (name: string, offsetsMs: number[]) =>
    timedFault(
      name,
      `${label} clock`,
      () => host.setClock(pick(offsetsMs)),
      someReserves,
      () => host.setClock(0),
    );
  // The file store has no clock to compare with, so an hour ahead would rightly put a node out of use for an hour.
  const ahead = host.proxy === undefined ? STEPS_MS : [...STEPS_MS, HOUR_MS];
  return [
    step(
      "clock back",
      [...STEPS_MS, HOUR_MS].map((ms) => -ms),
    ),
    step("clock ahead", ahead),
  ];
}

export function networkFaults(proxy: Network, label: string): Fault[] {
  const target = `${label} network`;
  async function dropReply(): Promise<boolean> {
    let armed = true;
    const dropped = await Promise.race([proxy.dropReply(() => armed).then(() => true), sleep(2 * RESERVE_MS, false)]);
    armed = false;
    return dropped;
  }
  return [
    timedFault("cut", target, proxy.cut, someReserves, proxy.restore),
    timedFault("partition", target, proxy.blackhole, someReserves, proxy.restore),
    timedFault(
      "delay",
      target,
      () => proxy.delay(between(0.1, 1.2) * RESERVE_MS),
      someReserves,
      () => proxy.delay(0),
    ),
    { name: "reply dropped", target, inject: dropReply },
  ];
}

export function storeFaults(server: Server): Fault[] {
  if (server.members.length > 1) return replicaSetFaults(server);
  return [
    timedFault("store killed", "store", server.kill, someReserves, () => server.restart()),
    timedFault("store frozen", "store", server.freeze, someReserves, server.thaw),
  ];
}

function replicaSetFaults(server: Server): Fault[] {
  const ofPrimary = (name: string, begin: "kill" | "freeze", end: "restart" | "thaw"): Fault => ({
    name,
    target: "store",
    async inject() {
      const primary = await server.elected();
      await primary[begin]();
      await server.elected(primary);
      await sleep(someReserves());
      await primary[end]();
    },
  });
  /** The primary dies last and returns last, so that the writes which it took alone are rolled back. */
  async function killAll(): Promise<undefined> {
    const primary = await server.elected();
    const others = server.members.filter((member) => member !== primary);
    await Promise.all(others.map((member) => member.kill()));
    await sleep(someReserves());
    await primary.kill();
    await Promise.all(others.map((member) => member.restart()));
    await server.elected(primary);
    await primary.restart();
  }
  return [
    { name: "store killed", target: "store", inject: killAll },
    ofPrimary("primary killed", "kill", "restart"),
    // It wakes up as a second primary, with its clients' calls still in its sockets.
    ofPrimary("primary frozen", "freeze", "thaw"),
  ];
}
