// What a holder makes of a record that is not the one it wrote: a rightful successor, or a store that has lost writes.
import type { GraupelError } from "../core/errors.ts";
import { showResume } from "../namespace/counters.ts";
import type { Acknowledged } from "../namespace/view.ts";
import { isOlder } from "../records/record.ts";
import type { Steps } from "../records/steps.ts";
import type { GrantContext } from "./grant.ts";
import { disturbed } from "./no-node.ts";
import { type NodeRecord, recordsOf } from "./node-record.ts";

/** The last record that the store acknowledged to a holder. */
export interface HeldRecord extends Acknowledged<NodeRecord> {
  readonly node: number;
}

/** Raises each alarm once for each record. */
export class LossChecks {
  readonly #context: GrantContext;
  #forgotten: HeldRecord | undefined;
  #skewed: HeldRecord | undefined;

  constructor(context: GrantContext) {
    this.#context = context;
  }

  /**
   * The store holds `bytes` in place of our record, of whose ticks we still claim those in `ours`. If that proves a loss,
   * this takes over. Our grant stays good, unless they give its ticks to another.
   */
  *examine(held: HeldRecord, ours: NodeRecord, bytes: string | undefined): Steps<void> {
    const { namespace, reportUnreadable } = this.#context;
    yield* namespace.failedOverSince(namespace.termKey);
    // What a store shows after a takeover means nothing.
    if (held.takeoverId !== namespace.takeoverId) return;
    const { readable, unreadable } = recordsOf(namespace.name, held.node, bytes);
    reportUnreadable(unreadable);
    if (unreadable.length > 0) return;

    const theirs = readable.get(held.node);
    const rival = theirs?.record.grant === ours.grant ? undefined : theirs?.record;
    // Nothing has been granted since a store that is in its start wait went back, so such a record came before ours.
    const isEarlier = namespace.startWaitMs > 0 && isOlder(theirs, held);
    const overlaps = rival !== undefined && !isEarlier && this.dropIfOverlapped(held, ours, rival);
    // Whoever rightly follows us starts above our frontier.
    const wentBack = isOlder(theirs, held) || (rival !== undefined && rival.frontier < ours.frontier);
    if (!overlaps && !wentBack) return;
    if (!(yield* namespace.proveLoss(held, bytes))) throw disturbed(namespace);
    const loss = this.#showLoss(held, theirs ? "is older than our last" : "is missing");
    const outcome = "A takeover now bars the ticks that it forgot, and has halted any sequences and backfills.";
    this.#reportForgotten(held, `${loss} ${outcome} ${showResume(namespace.name)}`);
  }

  /** Drops our grant if another has some of its ticks, and returns whether it has. */
  dropIfOverlapped(held: HeldRecord, ours: NodeRecord, theirs: NodeRecord): boolean {
    const { holder } = this.#context;
    const overlap = Math.max(theirs.from, ours.from) <= Math.min(theirs.frontier, ours.frontier);
    if (!overlap || theirs.grant === ours.grant) return false;
    const wasMinting = holder.grant !== undefined;
    holder.drop();
    if (!wasMinting && this.#forgotten === held) return true;
    const loss = this.#showLoss(held, "grants our ticks to another");
    this.#reportForgotten(
      held,
      `${loss} This generator has given them up, but IDs may have repeated on that node.`,
      true,
    );
    return true;
  }

  /** Some errors keep a holder from taking over, while it may be minting in a grant that the store has forgotten. */
  alarmOn({ code, message }: GraupelError, held: HeldRecord): void {
    const { namespace, clock, emit } = this.#context;
    if (code === "NOT_INITIALIZED" || code === "STORE_FORGOT") this.#reportForgotten(held, message);
    if (code !== "CLOCK_SKEW" || this.#skewed === held) return;
    this.#skewed = held;
    emit({ type: "clock-skew", level: "alarm", message, skewMs: namespace.storeClock.compare(clock.peek()).skewMs });
  }

  #showLoss({ node }: HeldRecord, problem: string): string {
    return `The record of node ${node} of "${this.#context.namespace.name}" ${problem}: the store has lost writes.`;
  }

  #reportForgotten(held: HeldRecord, message: string, grantDropped = false): void {
    if (this.#forgotten === held && !grantDropped) return;
    this.#forgotten = held;
    this.#context.emit({ type: "store-forgot", level: "alarm", message, node: held.node, grantDropped });
  }
}
