import { showDuration } from "../core/show.ts";
import { tickStartMs } from "../layout/timeline.ts";
import type { Steps } from "../records/steps.ts";
import type { GrantContext } from "./grant.ts";

/**
 * Lets a holder whose IDs ran ahead on a wrong clock go on at the right time. Its next grant is on another node, since
 * the store keeps the ticks that it used. `release` gives up what it holds.
 * @throws `CLOCK_SKEW` if it is the present reading that is wrong.
 */
export function* startOver(context: GrantContext, release?: () => Steps<void>): Steps<void> {
  const { holder, clock, namespace, emit } = context;
  clock.distrust();
  yield* namespace.checkTerm();
  yield* clock.read();
  const nowMs = clock.peek();
  if (!holder.wantsToStartOver(nowMs)) return;
  if (release !== undefined) yield* release();
  const byMs = tickStartMs(namespace.shape, holder.tick) - nowMs;
  holder.startOver();
  const message = `IDs fall once, by up to ${showDuration(byMs)}: the clock ran ahead, and was put back. Minting goes on from another node, at the present time. IDs stay unique.`;
  emit({ type: "ids-fell", level: "alarm", message, byMs });
}
