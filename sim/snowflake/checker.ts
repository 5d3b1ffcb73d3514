// The safety checks. This file imports nothing from src/: it takes IDs apart and reads records by its own arithmetic.
import type { StoreObserver } from "../connection.ts";
import type { Host } from "../host.ts";
import type { World } from "../world.ts";

/** Each field's width, from high bits to low. */
export type Widths = Readonly<Record<string, number>>;

export interface Parts {
  readonly tick: number;
  readonly node: number;
  readonly generation: number;
}

interface Grant {
  readonly host: Host;
  readonly name: string;
  readonly short: boolean;
  readonly from: number;
  frontier: number;
  /** The same, but for renewals that their writer may not have counted. */
  firmFrontier: number;
  /** -1 until its first ID. A claim that is acknowledged and then given up unused may overlap anything. */
  highestUsed: number;
  /** After this, the late reply to an earlier renewal gives nothing. */
  handedBack?: true;
}

/** For each generation, the highest ID that a process has been given. */
export type HighestIds = readonly bigint[];

/** Every grant that the store acknowledged, and every ID that a caller received. */
export class Checker implements StoreObserver {
  /** When each process last had a write acknowledged. */
  readonly acknowledgedAtMs: WeakMap<Host, number> = new WeakMap();
  /** By node, the process whose write landed last. */
  readonly lastWriters: Map<number, Host> = new Map();
  /** Those that an operator has ever tried to reserve. */
  readonly reservedNodes: Set<number> = new Set();
  readonly #world: World;
  readonly #prefix: string;
  readonly #fields: { name: string; size: number; shift: bigint; mask: bigint }[] = [];
  readonly #end: bigint;
  readonly #grants = new Map<number, Grant[]>();
  readonly #owners = new Map<bigint, string>();
  readonly #highest = new WeakMap<Host, HighestIds>();

  constructor(world: World, namespace: string, widths: Widths) {
    this.#world = world;
    this.#prefix = `${namespace}/node/`;
    let below = Object.values(widths).reduce((sum, bits) => sum + bits);
    this.#end = 2n ** BigInt(Math.min(below, 63));
    for (const [name, bits] of Object.entries(widths)) {
      below -= bits;
      this.#fields.push({ name, size: 2 ** bits, shift: BigInt(below), mask: BigInt(2 ** bits - 1) });
    }
  }

  decode(id: bigint): Parts {
    const parts = { tick: 0, node: 0, generation: 0 };
    for (const { name, size, shift, mask } of this.#fields) {
      if (name === "sequence") continue;
      const value = Number((id >> shift) & mask);
      if (name === "time") parts.tick = value;
      else if (name === "generation") parts.generation = value;
      else parts.node = parts.node * size + value;
    }
    return parts;
  }

  landed(host: Host, key: string, bytes: string): void {
    if (!key.startsWith(this.#prefix)) return;
    this.lastWriters.set(this.#nodeOf(key), host);
    if (!bytes.includes('"closed"')) return;
    const { grant: name, frontier } = JSON.parse(bytes);
    const grant = this.#grantsOn(this.#nodeOf(key)).find((grant) => grant.host === host && grant.name === name);
    if (grant === undefined) return;
    grant.frontier = Math.min(grant.frontier, frontier);
    grant.handedBack = true;
    if (grant.highestUsed > frontier) {
      this.#world.fail("grant", `${host.name} handed back tick ${grant.highestUsed}, which it has used`, key);
    }
  }

  acknowledged(host: Host, key: string, bytes: string, doubtful: boolean): void {
    if (!key.startsWith(this.#prefix)) return;
    const { state, short, grant: name, from, frontier } = JSON.parse(bytes);
    if (state !== "held" && short === undefined) return;
    this.acknowledgedAtMs.set(host, this.#world.nowMs);
    const node = this.#nodeOf(key);
    const grants = this.#grantsOn(node);
    const grant = grants.findLast((grant) => grant.host === host && grant.name === name && grant.from === from);
    if (grant === undefined) {
      grants.push({ host, name, short: short !== undefined, from, frontier, firmFrontier: frontier, highestUsed: -1 });
      return;
    }
    if (!grant.handedBack) grant.frontier = Math.max(grant.frontier, frontier);
    if (!doubtful) grant.firmFrontier = grant.frontier;
    if (grant.highestUsed >= 0) this.#checkApart(node, grant);
  }

  /** Taken as a call begins: its IDs must be above all that were returned before. */
  highestIdsOf(host: Host): HighestIds {
    return this.#highest.get(host) ?? [];
  }

  isShort(host: Host, node: number, tick: number): boolean {
    return this.#grantsOn(node).some((it) => it.short && it.host === host && it.from <= tick && tick <= it.frontier);
  }

  /** A process will mint no more, so what is left of its grants may go to another. */
  stopped(host: Host): void {
    for (const grant of [...this.#grants.values()].flat().filter((grant) => grant.host === host)) {
      grant.frontier = Math.min(grant.frontier, grant.highestUsed);
      grant.handedBack = true;
    }
  }

  /** A process has announced that its IDs fall once. */
  idsFell(host: Host): void {
    this.#highest.delete(host);
  }

  /** Checks the IDs that one call to a generator returned. Their order is not checked if IDs fell during the call. */
  minted(
    host: Host,
    ids: readonly bigint[],
    before: HighestIds | "fell" = this.highestIdsOf(host),
    maxRollbackMs = 1000,
  ): void {
    const [inCall, overall] = [before === "fell" ? [] : [...before], [...this.highestIdsOf(host)]];
    for (const id of ids) {
      const { tick, node, generation } = this.decode(id);
      const key = this.#prefix + node;
      this.#world.log?.(host.name, `mints ${id}: node ${node}, tick ${tick}, generation ${generation}`, key);
      this.issued(host.name, id, key);
      this.#checkGranted(host, node, tick);
      if (before === "fell") continue;

      const mark = inCall[generation] ?? 0n;
      if (id <= mark) this.#world.fail("order", `${host.name} minted ${id} after ${mark}`);
      // Whether that lowers an ID is down to luck, so the rule itself is checked.
      const last = this.decode(mark);
      if (mark > 0n && last.tick === tick && last.node !== node) {
        this.#world.fail("order", `${host.name} moved from node ${last.node} to ${node} within tick ${tick}`);
      }
      if (generation > 0 && host.steppedBackMs <= maxRollbackMs) {
        this.#world.fail("order", `${host.name} changed generation, though its clock kept within maxRollbackMs`, key);
      }
      inCall[generation] = id;
      if (id > (overall[generation] ?? 0n)) overall[generation] = id;
    }
    this.#highest.set(host, overall);
  }

  /** The user of a reserved node, which takes no grants, may have minted on these ticks. */
  usedOutside(host: Host, node: number, from: number, frontier: number): void {
    const grant = { host, name: "", short: false, from, frontier, firmFrontier: frontier, highestUsed: frontier };
    this.#grants.set(node, [...this.#grantsOn(node).filter((it) => it.host !== host), grant]);
    this.#checkApart(node, grant);
  }

  /** Checks that an ID, from whatever source, is new and fits its column. */
  issued(owner: string, id: bigint, key: string): void {
    const first = this.#owners.get(id);
    if (first !== undefined) this.#world.fail("duplicate", `${owner} got ${id}, as ${first} did before`, key);
    if (id <= 0n || id >= this.#end) this.#world.fail("value", `${owner} got ${id}, outside its layout`, key);
    this.#owners.set(id, owner);
    this.#world.count("ids");
  }

  #checkGranted(host: Host, node: number, tick: number): void {
    const covering = this.#grantsOn(node).filter((it) => it.host === host && it.from <= tick && tick <= it.frontier);
    // Only after a restore can there be several, and then one good title is enough.
    const grant = covering.find((it) => it.highestUsed >= 0 || !this.#rivalOf(node, it)) ?? covering[0];
    if (grant === undefined) {
      const message = `${host.name} minted on tick ${tick} of node ${node}, outside every grant acknowledged to it`;
      this.#world.fail("grant", message, this.#prefix + node);
      return;
    }
    const isNews = grant.highestUsed < 0 || tick > grant.firmFrontier;
    if (tick > grant.firmFrontier) grant.firmFrontier = grant.frontier;
    if (isNews) this.#checkApart(node, grant);
    grant.highestUsed = Math.max(grant.highestUsed, tick);
  }

  /** Finds the fault that allows a duplicate, without waiting for two calls to meet on one tick. */
  #checkApart(node: number, grant: Grant): void {
    const rival = this.#rivalOf(node, grant);
    if (rival === undefined) return;
    const show = ({ host, from, frontier }: Grant) => `${host.name} in ticks ${from} to ${frontier}`;
    this.#world.fail("grant", `two mint on node ${node}: ${show(grant)}, and ${show(rival)}`, this.#prefix + node);
  }

  #rivalOf(node: number, grant: Grant): Grant | undefined {
    const endOf = ({ frontier, firmFrontier }: Grant) => Math.min(frontier, firmFrontier);
    const { host, from } = grant;
    return this.#grantsOn(node).find(
      (it) => it.host !== host && it.highestUsed >= 0 && Math.max(it.from, from) <= Math.min(endOf(it), endOf(grant)),
    );
  }

  #nodeOf(key: string): number {
    return Number(key.slice(this.#prefix.length));
  }

  #grantsOn(node: number): Grant[] {
    if (!this.#grants.has(node)) this.#grants.set(node, []);
    return this.#grants.get(node) as Grant[];
  }
}
