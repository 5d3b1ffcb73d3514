// Finds the primary through its sentinels, and leaves it as soon as they name another.
//
// After a planned failover the old primary calls itself one and takes writes for some 10 s more. Only sentinels know.
import { systemRuntime } from "../../core/runtime.ts";
import { ConnectionLifetime } from "../network/lifetime.ts";
import { type Host, showHosts } from "../network/url.ts";
import type { Dial, DialAt } from "./drivers.ts";
import { SentinelWatch, type View } from "./sentinel-watch.ts";
import type { Sentinels } from "./topology.ts";

/** How long the first answer waits for a majority's, since the sentinel that gave it may be behind. */
const MAJORITY_WAIT_MS = 250;
/** How long a view outranks older ones after a sentinel last gave it. Not for ever: epochs can start again from 0. */
const MEMORY_MS = 30_000;

/** Each connection that it makes ends when the primary changes. */
export function followSentinels(sentinels: Sentinels, dialAt: DialAt, timeoutMs: number): Dial {
  let remembered: { readonly view: View; readonly untilMs: number } | undefined;
  const remember = (view: View) => {
    remembered = { view, untilMs: systemRuntime.monotonicMs() + MEMORY_MS };
  };

  function choose(views: View[]): View {
    const newest = views.reduce((best, view) => (view.epoch > best.epoch ? view : best));
    const known = remembered && remembered.untilMs > systemRuntime.monotonicMs() ? remembered.view : undefined;
    if (known && known.epoch > newest.epoch) return known;
    const chosen = (known && views.find((view) => view.epoch === newest.epoch && isSamePrimary(view, known))) ?? newest;
    remember(chosen);
    return chosen;
  }

  return async (lifetime) => {
    const views = new Map<Host, View>();
    const failures = new Map<Host, unknown>();
    /** Ends once enough sentinels have answered. */
    const answers = new ConnectionLifetime();
    let chosen: View | undefined;

    function onView(sentinel: Host, view: View): void {
      const earlier = views.get(sentinel);
      views.set(sentinel, view);
      if (!chosen) {
        if (views.size === 1) answers.onEnd(systemRuntime.setTimer(MAJORITY_WAIT_MS, answers.end, true));
        endIfEnough();
      } else if (isSamePrimary(view, chosen)) {
        if (view.epoch >= chosen.epoch) chosen = view;
        remember(chosen);
      } else if (view.epoch > chosen.epoch || (earlier && isSamePrimary(earlier, chosen))) {
        // A sentinel that leaves our primary is heeded whatever its epoch, which it may hide.
        remember(view);
        lifetime.end(new Error(`The sentinels have made ${showHosts([view.primary])} the primary`));
      }
    }

    function onFailure(sentinel: Host, error: unknown): void {
      failures.set(sentinel, error);
      endIfEnough();
    }

    function endIfEnough(): void {
      const { hosts } = sentinels;
      const haveAllSpoken = hosts.every((host) => views.has(host) || failures.has(host));
      if (haveAllSpoken || views.size > hosts.length / 2) answers.end();
    }

    const watches = sentinels.hosts.map(
      (host) => new SentinelWatch({ sentinels, host, lifetime, timeoutMs, onView, onFailure }),
    );
    lifetime.onEnd(answers.end);
    await lifetime.race(new Promise((resolve) => answers.onEnd(resolve)));
    if (views.size === 0) throw mostTelling([...failures.values()]);
    chosen = choose([...views.values()]);

    const link = await dialAt(lifetime, chosen.primary);
    return {
      ...link,
      send(...args) {
        for (const watch of watches) watch.revive();
        return link.send(...args);
      },
    };
  };
}

function isSamePrimary({ primary: a }: View, { primary: b }: View): boolean {
  return a.host === b.host && a.port === b.port;
}

/** A sentinel that refuses a login says more than one that is down. */
function mostTelling(errors: unknown[]): unknown {
  return errors.find((error) => !Object(error).code) ?? errors[0];
}
