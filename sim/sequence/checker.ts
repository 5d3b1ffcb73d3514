// The safety checks on a sequence. This file imports nothing from src/.
import type { StoreObserver } from "../connection.ts";
import type { Host } from "../host.ts";
import type { World } from "../world.ts";

export interface Series {
  readonly strict: boolean;
  readonly start: bigint;
  readonly max: bigint;
  readonly step: bigint;
}

/** The values from `from` up to `next`, which one swap stepped over. */
interface Block {
  readonly host: Host;
  readonly bytes: string;
  readonly from: bigint;
  readonly next: bigint;
  /** Set if it landed after a loss for which the store held no takeover. */
  readonly unnoticed: UnseenLoss | undefined;
  readonly early: boolean;
  acknowledged: boolean;
  /** Whether its writer had no reason to send it again. */
  certain?: boolean;
}

/** A loss that shows only as a restart, or as a new namespace. */
export interface UnseenLoss {
  /** Nothing may be granted before this time. */
  readonly waitUntilMs: number;
  /** Those who can prove it, and so must. */
  readonly witnesses: ReadonlySet<Host>;
  isTakenOver(): boolean;
}

interface Counter {
  readonly blocks: Block[];
  readonly owners: Map<bigint, string>;
  /** The highest value returned so far: to anyone if the sequence is strict, and otherwise to each process. */
  readonly highest: Map<Host | "fleet", bigint>;
}

/** Every block that the store granted, and every value that a caller received, by the counter's key. */
export class Checker implements StoreObserver {
  /** No record has ever shown a higher `next`: what an operator must find out before a fence. */
  highest = 0n;
  readonly acknowledgedAtMs: WeakMap<Host, number> = new WeakMap();
  unseenLoss: UnseenLoss | undefined;
  /** Set once something was granted before any client that could tell of a loss had done so. Values may then repeat. */
  #excused = false;
  readonly #world: World;
  readonly #series: Series;
  readonly #counters = new Map<string, Counter>();

  constructor(world: World, series: Series) {
    this.#world = world;
    this.#series = series;
  }

  landed(host: Host, key: string, bytes: string, replaced: string | undefined): void {
    const next = this.see(bytes);
    if (next === undefined) return;
    const { blocks } = this.#counter(key);
    // A writer that finds its record missing proves the loss by writing it again, which takes no values.
    if (replaced === undefined && blocks.some((it) => it.host === host && it.acknowledged && it.next === next)) return;
    // A swap over the writer's own unacknowledged one covers the same values.
    const repeated = blocks.findLast((it) => it.host === host && it.bytes === replaced && !it.certain);
    const from = repeated?.next === next ? repeated.from : (this.see(replaced) ?? 0n);
    const unnoticed = this.unseenLoss?.isTakenOver() ? undefined : this.unseenLoss;
    const early = this.#world.nowMs < (unnoticed?.waitUntilMs ?? 0);
    blocks.push({ host, bytes, from, next, unnoticed, early, acknowledged: false });
  }

  acknowledged(host: Host, key: string, bytes: string, doubtful: boolean): void {
    const block = this.#counter(key).blocks.findLast((block) => block.bytes === bytes && block.host === host);
    if (block === undefined) return;
    block.acknowledged = true;
    block.certain = !doubtful;
    this.acknowledgedAtMs.set(host, this.#world.nowMs);
  }

  /** The processes that were given values by a swap which `state` lacks. */
  writersLostIn(state: ReadonlyMap<string, string>, key: string): Set<Host> {
    const { blocks, owners } = this.#counter(key);
    const next = BigInt(JSON.parse(state.get(key) ?? "{}").next ?? 0);
    const lost = blocks.filter(({ host, from }) => from >= next && owners.get(from) === host.name);
    return new Set(lost.map(({ host }) => host));
  }

  /** Notes a record's `next`, if it has one. */
  see(bytes: string | undefined): bigint | undefined {
    const { next } = JSON.parse(bytes ?? "{}");
    if (next === undefined) return undefined;
    if (BigInt(next) > this.highest) this.highest = BigInt(next);
    return BigInt(next);
  }

  /** Call it as a call begins. What it returns checks the values that the call receives. */
  begin(host: Host, key: string): (values: readonly bigint[]) => void {
    const { highest } = this.#counter(key);
    const among = this.#series.strict ? "fleet" : host;
    let mark = highest.get(among) ?? -1n;
    return (values) => {
      for (const value of values) {
        this.#received(host, key, value);
        if (value <= mark && !this.#excused)
          this.#world.fail("order", `${host.name} got ${value} after ${mark} was returned`, key);
        mark = value;
      }
      if (mark > (highest.get(among) ?? -1n)) highest.set(among, mark);
    };
  }

  #received(host: Host, key: string, value: bigint): void {
    const world = this.#world;
    const { start, max, step } = this.#series;
    const { owners, blocks } = this.#counter(key);
    const got = `${host.name} got ${value}`;
    world.count("ids");
    world.log?.(host.name, `gets ${value}`, key);
    const block = blocks.findLast((it) => it.host === host && it.acknowledged && it.from <= value && value < it.next);
    if (block?.unnoticed && !this.#excused) {
      if (block.early) world.fail("grant", `${got} in the start wait`, key);
      if (block.unnoticed.witnesses.has(host)) world.fail("grant", `${got}, though its own write was lost`, key);
      world.count("losses that no client reached in time");
      this.#excused = true;
    }
    if (owners.has(value) && !this.#excused) world.fail("duplicate", `${got}, as ${owners.get(value)} did before`, key);
    owners.set(value, host.name);
    if (value < start || value > max || (value - start) % step !== 0n)
      world.fail("value", `${got}, off its series`, key);
    if (block === undefined) {
      world.fail("grant", `${got}, outside every block acknowledged to it`, key);
    }
  }

  #counter(key: string): Counter {
    if (!this.#counters.has(key)) this.#counters.set(key, { blocks: [], owners: new Map(), highest: new Map() });
    return this.#counters.get(key) as Counter;
  }
}
