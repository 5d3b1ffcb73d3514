// Which promises a round broke, and what it failed to show. No I/O.
import type { BackupKind } from "../../test/support/backups/index.ts";
import { examples } from "../failover/verdict.ts";
import { type Loss, mayBeUnseen } from "./losses.ts";
import type { Observed } from "./round.ts";
import type { Tally } from "./tally.ts";

export interface Outcome extends Tally, Observed {
  readonly store: BackupKind;
  readonly loss: Loss;
}

export function* problemsOf(outcome: Outcome): Generator<string> {
  const { store, loss, sign } = outcome;
  if (!outcome.markerLost) yield "What was written after the backup was not lost.";
  if (outcome.ids === 0 || outcome.values === 0) yield "The generators or the sequences gave nothing.";
  if (!outcome.tookOver) yield "No worker took over, though the store forgot some.";
  if (sign === "none" && mayBeUnseen(store, loss)) return;

  if (sign === "none") yield "The store showed no sign of the loss.";
  if (outcome.ticksUsedTwice > 0) yield `${outcome.ticksUsedTwice} ticks were used twice.`;
  if (outcome.repeatedIds > 0) yield `${outcome.repeatedIds} IDs were repeated.`;
  if (outcome.repeatedValues > 0) yield `${outcome.repeatedValues} sequence values were repeated.`;
  // On these two a claim can land and then go unacknowledged. A forgotten holder cannot tell, and gives its grant up.
  if (store === "mongodb" || store === "etcd") return;
  yield* examples("running generators were refused", outcome.refusals);
}
