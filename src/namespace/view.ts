import { GraupelError } from "../core/errors.ts";
import type { Runtime } from "../core/runtime.ts";
import type { Shape } from "../layout/shape.ts";
import type { Stored } from "../records/record.ts";
import { type Steps, term } from "../records/steps.ts";
import { update } from "../records/update.ts";
import { Write, type Writer } from "../records/write.ts";
import type { StoreEntry, SwapConditions } from "../stores/contract.ts";
import { type Meta, metaKey, notInitialized, parseMeta, readMeta, spareOf, stamped } from "./meta.ts";
import { type Namespace, type NamespaceRequest, openNamespace } from "./namespace.ts";
import { restoreReservedNodes } from "./reserved-nodes.ts";
import { planTerm, type TakeoverEvent, takeoverBetween } from "./takeover.ts";

export interface ViewOptions {
  readonly runtime: Runtime;
  readonly emit?: ((event: TakeoverEvent) => void) | undefined;
  /** For the command that lowers `replicas`, which must work when they are gone. */
  readonly maxReplicas?: number | undefined;
}

const MAX_CONFLICTS = 32;

/**
 * What a client that writes in a namespace knows of it. Every write goes through its `writer()`, and so is refused by
 * the server unless the term and the `meta` record are still the ones known here.
 */
export class NamespaceView {
  readonly name: string;
  readonly shape: Shape;

  /** Whether the server, when it was last asked, could lose writes in a plain restart. */
  volatile = false;
  readonly #options: ViewOptions;
  #meta: Stored<Meta>;

  /** Opens a namespace to write in it, and adds what an earlier release left out of its record. */
  static *open(request: NamespaceRequest, options: ViewOptions): Steps<NamespaceView> {
    const view = new NamespaceView(request.namespace, yield* openNamespace(request, options.runtime), options);
    if (view.meta.term === undefined) yield* view.checkTerm();
    if (view.meta.spare === undefined)
      yield* view.update((meta) => (meta.spare === undefined ? { ...meta, spare: spareOf(meta) } : meta));
    return view;
  }

  constructor(name: string, { meta, shape }: Namespace, options: ViewOptions) {
    this.name = name;
    this.shape = shape;
    this.#meta = meta;
    this.#options = options;
  }

  /** As it was last read. */
  get meta(): Meta {
    return this.#meta.record;
  }

  /** Changes with each failover that may have lost writes. */
  get takeoverId(): string | undefined {
    return this.meta.term?.takeover?.id;
  }

  /** Changes with the server's term, whether or not anything was lost. */
  get termKey(): string {
    return `${this.meta.term?.id} ${this.takeoverId}`;
  }

  /** For writes that are planned now. After another takeover, they throw in place of being sent. */
  writer(): Writer {
    const { takeoverId } = this;
    return {
      nonce: this.#options.runtime.nonce,
      conditions: () => {
        if (this.takeoverId === takeoverId)
          return this.#conditions(this.meta, { key: metaKey(this.name), value: this.#meta.bytes });
        throw new GraupelError("STORE_UNAVAILABLE", `The store of "${this.name}" failed over during a write.`);
      },
      recheck: (used) => this.#recheck(used),
    };
  }

  /** Reads the record again. @throws `NOT_INITIALIZED`, `LAYOUT_MISMATCH` */
  *refresh(): Steps<Meta> {
    const known = this.meta;
    const found = yield* this.#read();
    const sameTerm = JSON.stringify(found.record.term) === JSON.stringify(known.term);
    if (sameTerm && restoreReservedNodes(found.record, known) === undefined) this.#meta = found;
    else yield* this.#enterTerm(found);
    return this.meta;
  }

  /** Asks the server for its term, and takes over if that is not the namespace's. */
  *checkTerm(): Steps<void> {
    yield* this.#enterTerm(this.#meta);
  }

  /** Whether a failover explains what would otherwise be a lost write. `termKey` is as it was before the loss. */
  *failedOverSince(termKey: string): Steps<boolean> {
    if (this.termKey === termKey && this.meta.term !== undefined) {
      // A store that lost its whole namespace has lost writes, whatever its term.
      const found = yield* readMeta(this.name);
      if (found === undefined) return false;
      yield* this.#enterTerm(this.#checked(found));
      // The old primary may have come back between those two questions, and brought the record of a takeover with it.
      if (this.termKey === termKey) yield* this.refresh();
    }
    return this.termKey !== termKey;
  }

  /** Changes the record, as `update` does. */
  *update(change: (meta: Meta) => Meta): Steps<Meta> {
    let [current, nonce] = [this.meta, ""];
    const stamp = (stored: Stored<Meta> | undefined) => {
      if (stored === undefined) throw notInitialized(this.name);
      current = change(this.#checked(stored).record);
      nonce = this.#options.runtime.nonce();
      return current === stored.record ? current : stamped(current, nonce);
    };
    const writer: Writer = {
      nonce: () => nonce,
      conditions: () => this.#conditions(current),
      recheck: (used) => this.#recheck(used),
    };
    this.#adopt(yield* update({ key: metaKey(this.name), known: this.#meta, parse: parseMeta }, stamp, writer));
    return this.meta;
  }

  #conditions({ term, replicas = 0 }: Meta, entry?: StoreEntry): SwapConditions {
    return {
      guard: term && { term: term.id, entry },
      replicas: Math.min(replicas, this.#options.maxReplicas ?? replicas) || undefined,
    };
  }

  *#recheck({ guard }: SwapConditions): Steps<boolean> {
    if (guard === undefined) return false;
    const used = guard.entry?.value ?? this.#meta.bytes;
    if (used === this.#meta.bytes) yield* this.#enterTerm(yield* this.#read());
    return used !== this.#meta.bytes;
  }

  /** Clients may race. The swap names the term whose clock it read, so no takeover is dated by the old server. */
  *#enterTerm(first: Stored<Meta>): Steps<void> {
    const { runtime } = this.#options;
    const known = this.meta;
    for (let found = first, conflicts = 0; conflicts < MAX_CONFLICTS; conflicts++) {
      const server = yield* term(found.record.term?.id);
      this.volatile = server?.volatile ?? false;
      const inTerm = server && planTerm({ found: found.record, known, server, timeline: this.shape }, runtime.nonce);
      const next = restoreReservedNodes(inTerm ?? found.record, known) ?? inTerm;
      if (next === undefined) return this.#adopt(found);
      const nonce = runtime.nonce();
      const writer = { nonce: () => nonce, conditions: () => this.#conditions(next) };
      const outcome = yield* new Write(metaKey(this.name), found, stamped(next, nonce), writer).send();
      if (outcome.acknowledged) return this.#adopt(outcome.acknowledged);
      found = yield* this.#read();
    }
    throw new GraupelError(
      "STORE_UNAVAILABLE",
      `The term of "${this.name}" kept changing. Do its clients reach different servers?`,
    );
  }

  #adopt(meta: Stored<Meta>): void {
    const event = takeoverBetween(this.meta, meta.record, this.name, this.shape);
    this.#meta = meta;
    if (event !== undefined) this.#options.emit?.(event);
  }

  *#read(): Steps<Stored<Meta>> {
    const meta = yield* readMeta(this.name);
    if (meta === undefined) throw notInitialized(this.name);
    return this.#checked(meta);
  }

  #checked(meta: Stored<Meta>): Stored<Meta> {
    const [was, is] = [JSON.stringify(this.meta.layout), JSON.stringify(meta.record.layout)];
    if (is === was) return meta;
    throw new GraupelError(
      "LAYOUT_MISMATCH",
      `The layout of "${this.name}" changed from ${was} to ${is} while in use.`,
    );
  }
}

/** For an operator's command: a namespace that exists, with any takeover that is due done first. */
export function* openInTerm(namespace: string, shape: Shape | undefined, runtime: Runtime): Steps<NamespaceView> {
  const view = new NamespaceView(namespace, yield* openNamespace({ namespace, shape, create: false }, runtime), {
    runtime,
  });
  yield* view.checkTerm();
  return view;
}
