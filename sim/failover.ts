// Failovers that lose writes, and restores that show. They keep to the assumptions that docs/guarantees.md states, and grant nothing more.
import type { Cluster } from "./cluster.ts";
import type { Snapshot } from "./database.ts";
import type { Host } from "./host.ts";

export interface FailoverSettings {
  /** The namespace's takeover margin. */
  readonly marginMs: number;
  /** Whether they are what the run is about: then there are many, and holders are often cut off across them. */
  readonly frequent?: boolean;
  /** How many there may be. Default: any number. */
  readonly limit?: number;
}

export class Failovers {
  readonly #cluster: Cluster;
  readonly #settings: FailoverSettings;
  readonly #history: Snapshot[];

  constructor(cluster: Cluster, settings: FailoverSettings) {
    this.#cluster = cluster;
    this.#settings = settings;
    this.#history = [cluster.database.snapshot()];
    cluster.database.history = this.#history;
  }

  /** Goes back to any earlier state of any term, whatever the hosts' clocks show. Returns whether it did. */
  inject(downMs: number): boolean {
    const { random } = this.#cluster.world;
    const back = random.pick([0, 1, 3, 10, 30, this.#history.length]);
    const index = Math.max(0, this.#history.length - 1 - random.integer(0, back));
    const failsBack = this.#settings.frequent === true && random.chance(0.4);
    const backAfterMs = failsBack ? downMs + random.duration(this.#settings.marginMs + 200) : undefined;
    return this.#failOver(index, downMs, backAfterMs);
  }

  /** Cuts a host off for `awayMs`. Meanwhile the store forgets all that happened since, and returns to its old primary. */
  failOverAndBackWithout(host: Host, awayMs: number): void {
    const { world } = this.#cluster;
    const index = this.#history.length - 1;
    host.cutOffUntilMs = world.nowMs + awayMs;
    world.after(0.75 * awayMs, () => {
      if (!this.#failOver(index, 0, 0.24 * awayMs)) return;
      // A successor that lived would write its record anew.
      for (const other of [...this.#cluster.processes]) if (other.host !== host) this.#cluster.crash(other);
    });
  }

  #failOver(index: number, downMs: number, backAfterMs: number | undefined): boolean {
    const { world, database } = this.#cluster;
    const { random } = world;
    const { marginMs, limit = Number.POSITIVE_INFINITY } = this.#settings;
    const state = this.#history[index] as Snapshot;
    if (database.lossyFailovers >= limit) return false;

    // A dump that is loaded ends no term, and is the only loss that a store with enough replicas has.
    const isDump = database.replicated || (backAfterMs === undefined && random.chance(0.3));
    const oldId = database.termId as string;
    const termId = isDump ? oldId : world.nonce();
    if (isDump) database.identity = world.nonce();
    const hadTakenOver = database.meta().term?.id === oldId;
    world.log?.(
      "store",
      `${isDump ? "is restored" : `fails over to ${termId}`}, ${this.#history.length - 1 - index} writes back`,
    );
    database.failOver(state, termId);
    // The new server's clock may be as far behind as the margin allows.
    database.setClock(-random.pick([0, marginMs]));
    database.downUntilMs = Math.max(database.downUntilMs, world.nowMs + downMs);
    if (hadTakenOver && !isDump && backAfterMs !== undefined)
      world.after(backAfterMs, () => this.#failBack(termId, oldId));
    return true;
  }

  /** The old primary comes back under its old identity, with the record of the takeover that came between. */
  #failBack(fromId: string, toId: string): void {
    const { world, database } = this.#cluster;
    if (database.termId !== fromId || database.meta().term?.id !== fromId) return;
    world.count("failbacks");
    world.log?.("store", `fails back to ${toId}`);
    database.failOver(database.snapshot(), toId);
    database.setClock(0);
  }
}
