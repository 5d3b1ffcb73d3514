// What a person must be told of node records, each thing once.
import type { GraupelError } from "../core/errors.ts";
import { showResume } from "../namespace/counters.ts";
import type { LeaseEvent } from "./events.ts";
import type { GrantContext } from "./grant.ts";
import type { Unreadable } from "./node-record.ts";
import type { HeldRecord } from "./outcomes.ts";

/** Tells a person what has become of a holder's record. It raises each alarm once for each record. */
export class LossAlarms {
  readonly #context: GrantContext;
  #forgotten: HeldRecord | undefined;
  #skewed: HeldRecord | undefined;

  constructor(context: GrantContext) {
    this.#context = context;
  }

  tookOver(held: HeldRecord, missing: boolean): void {
    const loss = this.#showLoss(held, missing ? "is missing" : "is older than our last");
    const outcome =
      "New leases now wait until all that it forgot have ended, and any sequences and backfills are halted.";
    this.#reportForgotten(held, `${loss} ${outcome} ${showResume(this.#context.namespace.name)}`);
  }

  /** That a grant in use has been dropped is always news. */
  droppedGrant(held: HeldRecord, wasInUse: boolean): void {
    if (wasInUse) this.#forgotten = undefined;
    const loss = this.#showLoss(held, "grants our ticks to another");
    this.#reportForgotten(
      held,
      `${loss} This generator has given them up, but IDs may have repeated on that node.`,
      true,
    );
  }

  /** Some errors keep a holder from taking over, while it may be minting in a grant that the store has forgotten. */
  failed(held: HeldRecord | undefined, { code, message }: GraupelError): void {
    const { namespace, clock, emit } = this.#context;
    if (held === undefined) return;
    if (code === "NOT_INITIALIZED" || code === "STORE_FORGOT") this.#reportForgotten(held, message);
    if (code !== "CLOCK_SKEW" || this.#skewed === held) return;
    this.#skewed = held;
    emit({ type: "clock-skew", level: "alarm", message, skewMs: namespace.storeClock.compare(clock.peek()).skewMs });
  }

  #showLoss({ node }: HeldRecord, problem: string): string {
    return `The record of node ${node} of "${this.#context.namespace.name}" ${problem}: the store has lost writes.`;
  }

  #reportForgotten(held: HeldRecord, message: string, grantDropped = false): void {
    if (this.#forgotten === held) return;
    this.#forgotten = held;
    this.#context.emit({ type: "store-forgot", level: "alarm", message, node: held.node, grantDropped });
  }
}

/** Raises one alarm for all the records that are news, so that a store full of them floods no log. */
export function unreadableReporter(emit: (event: LeaseEvent) => void): (records: readonly Unreadable[]) => void {
  const reported = new Set<string>();
  return (records) => {
    const [first, ...others] = records.filter(({ key }) => !reported.has(key));
    if (first === undefined) return;
    for (const { key } of records) reported.add(key);
    const more = others.length > 0 ? ` ${others.length} more cannot be read either.` : "";
    const message = `A node whose record cannot be read counts as held. ${first.error.message}${more}`;
    emit({ type: "record-unreadable", level: "alarm", message, key: first.key, error: first.error.toJSON() });
  };
}
