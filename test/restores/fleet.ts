// Generators on default settings that mint together in the same milliseconds, and a count of the ticks that two of them use.
import type { TestContext } from "vitest";
import { type GeneratorOptions, type IdGenerator, openGenerator } from "../../src/index.ts";
import { eventually } from "../support/time.ts";

/** Flags of `init`. The tenth node is a spare one. */
export const POOL_OF_TEN = ["--leasable", "0-9"];
/** So many leave no node to lease, and so any that a forgetful store gives out is in use. */
export const FULL_POOL = 9;

export interface Minter {
  readonly ids: IdGenerator;
  readonly firstNode: number;
  /** The type of each of its events. */
  readonly events: string[];
  minted: number;
  refused: number;
}

export class Fleet {
  /** Ticks of a node in which more than one generator made an ID. A random counter hides most of those from `repeats`. */
  readonly sharedTicks = new Set<string>();
  repeats = 0;
  readonly #store: string;
  readonly #minters: Minter[] = [];
  readonly #users = new Map<string, Minter>();
  readonly #seen = new Set<bigint>();
  readonly #timer = setInterval(() => this.#mint(), 10);

  /** It closes when the test ends. */
  constructor(store: string, { onTestFinished }: TestContext) {
    this.#store = store;
    onTestFinished(() => this.#close());
  }

  /** Opens generators. Each mints from the moment that it is open. */
  add(count: number, options: Partial<GeneratorOptions> = {}): Promise<Minter[]> {
    return Promise.all(Array.from({ length: count }, () => this.#addOne(options)));
  }

  /** Waits until each of these has made more IDs. */
  async progress(minters: readonly Minter[], count = 50): Promise<void> {
    const goals = minters.map(({ minted }) => minted + count);
    await eventually(() => {
      const stuck = minters.find(({ minted }, n) => minted < goals[n]);
      if (stuck) throw new Error(`A generator does not mint: ${JSON.stringify(stuck.ids.status())}`);
    });
  }

  async #close(): Promise<void> {
    clearInterval(this.#timer);
    await Promise.all(this.#minters.map(({ ids }) => ids.close()));
  }

  async #addOne(options: Partial<GeneratorOptions>): Promise<Minter> {
    const events: string[] = [];
    const onEvent = ({ type }) => events.push(type);
    const ids = await openGenerator({ store: this.#store, waitForStore: true, onEvent, ...options });
    const minter = { ids, firstNode: ids.status().node, events, minted: 0, refused: 0 };
    this.#minters.push(minter);
    return minter;
  }

  #mint(): void {
    for (const minter of this.#minters) {
      const id = minter.ids.tryNext();
      if (id === undefined) minter.refused++;
      else this.#note(minter, id);
    }
  }

  #note(minter: Minter, id: bigint): void {
    minter.minted++;
    const { node, fields } = minter.ids.layout.decode(id);
    const key = `${node} ${fields.time}`;
    if ((this.#users.get(key) ?? minter) !== minter) this.sharedTicks.add(key);
    if (this.#seen.has(id)) this.repeats++;
    this.#users.set(key, minter);
    this.#seen.add(id);
  }
}
