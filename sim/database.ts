import type { StoreEntry, SwapGuard, SwapOptions, SyncStore, Term } from "../src/stores/contract.ts";
import type { World } from "./world.ts";

export const NAMESPACE = "sim";
export const META_KEY: string = `${NAMESPACE}/meta`;

export type Snapshot = ReadonlyMap<string, string>;

/** A copy that has stopped following, and answers `list`, or `get` too, until a time. */
interface Replica {
  readonly values: Snapshot;
  readonly untilMs: number;
  readonly answersGet: boolean;
}

/** The store's own side: its records and its state of health. connection.ts has the way there and back. */
export class Database implements SyncStore {
  downUntilMs = 0;
  /** The furthest that its clock has been behind. */
  mostBehindMs = 0;
  /** Whether it has ever broken the contract, by losing writes or by a stale `get`. Only then is an alarm true. */
  brokeContract = false;
  /** Until this time every swap lands without being durable, and fails. */
  unsyncedUntilMs = 0;
  /** Whether a write has vanished that a process had read. A sequence cannot tell that from a lost write. */
  readWhatVanished = false;
  /** A store without one has no terms. */
  termId: string | undefined;
  identity: string | undefined;
  start: string | undefined;
  /** Whether it has terms, and cannot check them in a swap. */
  unguarded = false;
  /** How many times it has gone back to another state than it was in. */
  losses = 0;
  /** Whether a write outlasts a failover only if its writer waited for a replica. */
  replicated = false;
  /** How many failovers have gone back past acknowledged writes, or could have. */
  lossyFailovers = 0;
  /** Once it is set: every state that the store has been in, in any term. */
  history: Snapshot[] | undefined;
  /** Whether a failover has brought back a write that was never acknowledged and had vanished. */
  revivedAWrite = false;
  readonly #vanished = new Set<string | undefined>();
  readonly #world: World;
  /** For each key whose value is not durable: the earlier values to which it can still fall back. */
  readonly #unsynced = new Map<string, { readonly earlier: (string | undefined)[]; readonly readers: Set<string> }>();
  #values = new Map<string, string>();
  #replica: Replica | undefined;
  #clockSkewMs = 0;

  constructor(world: World) {
    this.#world = world;
  }

  get nowMs(): number {
    return Math.floor(this.#world.nowMs + this.#clockSkewMs);
  }

  get isLagging(): boolean {
    return this.#lagging() !== undefined;
  }

  setClock(skewMs: number): void {
    this.#clockSkewMs = skewMs;
    this.mostBehindMs = Math.max(this.mostBehindMs, -skewMs);
  }

  addTerms(unguarded = false): void {
    [this.termId, this.identity, this.start] = [this.#world.nonce(), this.#world.nonce(), this.#world.nonce()];
    this.unguarded = unguarded;
  }

  get(key: string): string | undefined {
    const replica = this.#lagging();
    const value = (replica?.answersGet ? replica.values : this.#values).get(key);
    if (value !== this.#values.get(key)) this.brokeContract = true;
    return value;
  }

  list(prefix: string): StoreEntry[] {
    const entries: StoreEntry[] = [];
    for (const [key, value] of this.#lagging()?.values ?? this.#values) {
      if (key.startsWith(prefix)) entries.push({ key, value });
    }
    return entries;
  }

  swap(key: string, expected: string | undefined, next: string, { guard }: SwapOptions = {}, durable = true): boolean {
    if (this.#values.get(key) !== expected || (guard !== undefined && !this.#passes(guard))) return false;
    this.#values.set(key, next);
    this.history?.push(this.snapshot());
    if (durable) {
      this.#unsynced.delete(key);
      // On every real store, a durable write also settles the creation of its namespace. A replica that has it has the
      // `meta` that it named too.
      if (this.replicated || this.#unsynced.get(META_KEY)?.earlier[0] === undefined) this.#unsynced.delete(META_KEY);
    } else {
      const unsynced = this.#unsynced.get(key) ?? { earlier: [], readers: new Set() };
      this.#unsynced.set(key, unsynced).get(key)?.earlier.push(expected);
    }
    return true;
  }

  term(): Term | undefined {
    const { termId: id, identity, start, unguarded, nowMs } = this;
    return id === undefined ? undefined : { id, identity, start, unguarded, nowMs, continues: false, volatile: false };
  }

  checkReplicas(): void {}

  /** Another server takes over, from this state. */
  failOver(state: Snapshot, termId: string): void {
    if ([...this.#values].some(([key, value]) => state.get(key) !== value) || state.size > this.#values.size)
      this.losses++;
    this.#values = new Map(state);
    this.revivedAWrite ||= [...state.values()].some((value) => this.#vanished.has(value));
    this.#unsynced.clear();
    this.termId = termId;
    this.lossyFailovers++;
  }

  /** The namespace's record as the store has it now, for the checks. */
  meta(state: Snapshot = this.#values): {
    term?: { id: string; takeover: { id: string } | null };
    startWait?: { untilMs: number; sinceMs?: number };
    counters?: { halted: boolean };
  } {
    return JSON.parse(state.get(META_KEY) ?? "{}");
  }

  /** Whether this is the namespace's record, and names the server as it is now. */
  isInTerm(meta: string | undefined): boolean {
    if (meta !== this.#values.get(META_KEY)) return false;
    if (this.termId === undefined) return true;
    const { id, identity, start } = JSON.parse(meta ?? "{}").term ?? {};
    return id === this.termId && identity === this.identity && start === this.start;
  }

  /** Whether a key can still fall back to a value that lacks this text. */
  isUnsynced(key: string, text: string): boolean {
    return !this.brokeContract && (this.#unsynced.get(key)?.earlier.some((value) => !value?.includes(text)) ?? false);
  }

  /** Notes that a process has read a key, other than to learn the fate of its own write. */
  noteReader(key: string, name: string): void {
    this.#unsynced.get(key)?.readers.add(name);
  }

  /** As a crash or a failover does: each key falls back past some of its writes that were never acknowledged. */
  dropUnsynced(): void {
    if (this.replicated && this.#unsynced.size > 0) this.termId = this.#world.nonce();
    for (const [key, { earlier, readers }] of this.#unsynced) {
      const value = this.#world.random.pick([earlier[0], ...earlier]);
      for (const gone of [...earlier, this.#values.get(key)].slice(earlier.indexOf(value) + 1))
        this.#vanished.add(gone);
      this.#world.count("writes that vanished");
      this.#world.log?.("store", `drops unacknowledged writes to ${key}`, key);
      if (value === undefined) this.#values.delete(key);
      else this.#values.set(key, value);
      // A new term explains a record that went back, but a sequence whose settings are gone cannot go on.
      const unmade = value === undefined && key.includes("/sequence/");
      if (readers.size > 0 && (!this.replicated || unmade)) this.readWhatVanished = true;
    }
    this.#unsynced.clear();
  }

  snapshot(): Snapshot {
    return new Map(this.#values);
  }

  restore(backup: Snapshot): void {
    this.#values = new Map(backup);
    this.#unsynced.clear();
    this.brokeContract = true;
    this.losses++;
  }

  lag(ms: number, answersGet: boolean): void {
    this.#replica = { values: this.snapshot(), untilMs: this.#world.nowMs + ms, answersGet };
  }

  #passes({ term, identity = this.identity, start = this.start, entry }: SwapGuard): boolean {
    if (this.unguarded || this.termId === undefined) throw new Error("This store cannot heed a guard.");
    return (
      term === this.termId &&
      identity === this.identity &&
      start === this.start &&
      (entry === undefined || this.#values.get(entry.key) === entry.value)
    );
  }

  #lagging(): Replica | undefined {
    return this.#replica !== undefined && this.#world.nowMs < this.#replica.untilMs ? this.#replica : undefined;
  }
}
