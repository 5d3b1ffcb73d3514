// Failovers that lose writes. They keep to the assumptions that docs/guarantees.md states, and grant nothing more.
import type { Cluster } from "./cluster.ts";
import type { Snapshot } from "./database.ts";

export interface FailoverSettings {
  /** The namespace's takeover margin. */
  readonly marginMs: number;
  /** How many there may be. Default: any number. */
  readonly limit?: number;
  /** Whether the store may go back to this state. Default: to any. */
  readonly mayReturnTo?: (state: Snapshot) => boolean;
}

export class Failovers {
  readonly #cluster: Cluster;
  readonly #settings: FailoverSettings;
  readonly #history: Snapshot[];
  /** For each server that has been the primary, how long the history was when it last stopped being so. */
  readonly #retired = new Map<string, number>();

  constructor(cluster: Cluster, settings: FailoverSettings) {
    this.#cluster = cluster;
    this.#settings = settings;
    this.#history = [cluster.database.snapshot()];
    cluster.database.history = this.#history;
  }

  /** Goes back to any earlier state of any term, unless a clock has been past the margin. Returns whether it did. */
  inject(downMs: number): boolean {
    const { world, database } = this.#cluster;
    const { random } = world;
    const { marginMs, limit = Number.POSITIVE_INFINITY, mayReturnTo = () => true } = this.#settings;
    const slackMs = Math.floor(world.nowMs) + marginMs - world.highestClockMs;
    const back = random.pick([0, 1, 3, 10, 30, this.#history.length]);
    const index = Math.max(0, this.#history.length - 1 - random.integer(0, back));
    const state = this.#history[index] as Snapshot;
    if (slackMs < 0 || database.lossyFailovers >= limit || !mayReturnTo(state)) return false;

    this.#retired.set(database.termId as string, this.#history.length);
    const termId = this.#oldPrimaryFor(index) ?? world.nonce();
    world.log?.("store", `fails over to ${termId}, ${this.#history.length - 1 - index} writes back`);
    database.failOver(state, termId);
    // The new server's clock may be as far behind as the margin allows.
    database.clockSkewMs = -random.pick([0, Math.min(slackMs, marginMs)]);
    database.downUntilMs = Math.max(database.downUntilMs, world.nowMs + downMs);
    return true;
  }

  /** A failback: a server comes back under its old identity, with what another primary has written since. */
  #oldPrimaryFor(index: number): string | undefined {
    const { world, database } = this.#cluster;
    const recorded = database.meta(this.#history[index]).term?.id;
    const wasRecorded = (id: string) => this.#history.some((state) => database.meta(state).term?.id === id);
    const [id] = [...this.#retired].find(([id, length]) => index >= length && id !== recorded && wasRecorded(id)) ?? [];
    if (id === undefined || !world.random.chance(0.5)) return undefined;
    // Its return must stay in the record, or nothing could tell the next failover from none.
    this.#history.splice(0, this.#history.length, this.#history[index] as Snapshot);
    this.#retired.clear();
    world.count("failbacks");
    return id;
  }
}
