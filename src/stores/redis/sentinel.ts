// Finds the primary through its sentinels, and leaves it as soon as they name another.
//
// After a planned failover the old primary calls itself one and takes writes for some 10 s more. Only sentinels know.
import { GraupelError } from "../../core/errors.ts";
import { systemRuntime } from "../../core/runtime.ts";
import { messageOf } from "../../core/show.ts";
import { ConnectionLifetime } from "../network/lifetime.ts";
import { type Host, showHosts } from "../network/url.ts";
import type { DialAt, Send } from "./drivers.ts";
import { emptyIfDenied, parsePairs } from "./info.ts";
import type { Topology } from "./topology.ts";

export interface Sentinels {
  readonly masterName: string;
  readonly hosts: readonly Host[];
  readonly dialAt: DialAt;
}

/** One sentinel's answer. Each failover has a higher epoch than the one before. */
interface View {
  readonly primary: Host;
  readonly epoch: number;
}

/** How long the first answer waits for a majority's, since the sentinel that gave it may be behind. */
const MAJORITY_WAIT_MS = 250;
/** How long a view outranks older ones after a sentinel last gave it. Not for ever: epochs can start again from 0. */
const MEMORY_MS = 30_000;
/** The sentinel that leads a failover says `+switch-master` only once every replica has moved. */
const CHANNELS = ["+switch-master", "+promoted-slave"];
/** Bounds the harm of a subscription that was refused, or that died in silence. */
const POLL_MS = 1000;

/** Each connection that it makes ends when the primary changes. */
export function followSentinels(sentinels: Sentinels, dialAt: DialAt, timeoutMs: number): Topology["dial"] {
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

  /** Reports each answer of one sentinel, and rejects when that fails. */
  async function watch(lifetime: ConnectionLifetime, host: Host, onView: (view: View) => void): Promise<never> {
    function inTime<T>(work: Promise<T>): Promise<T> {
      const cancel = systemRuntime.setTimer(timeoutMs, () => lifetime.end(new Error("No answer")), true);
      return lifetime.race(work).finally(cancel);
    }
    const dial = () => sentinels.dialAt(lifetime, host);
    const [asker, listener] = await inTime(Promise.all([dial(), dial()]));
    const ask = () => inTime(viewOf(asker.send, sentinels.masterName)).then(onView);
    // Subscribed before the first question, so that no switch falls between the two.
    await inTime(listener.subscribe(CHANNELS, () => ask().catch(lifetime.end)).catch(emptyIfDenied));
    for (;;) {
      await ask();
      await lifetime.race(new Promise<void>((resolve) => systemRuntime.setTimer(POLL_MS, resolve, true)));
    }
  }

  return async (lifetime, prefix) => {
    const { hosts } = sentinels;
    const views = new Map<Host, View>();
    const failures = new Map<Host, { readonly error: unknown; readonly retryAtMs: number }>();
    let chosen: View | undefined;
    let stopWaiting = () => {};
    const haveEnoughAnswered = () =>
      views.size > hosts.length / 2 || hosts.every((host) => views.has(host) || failures.has(host));

    function onView(host: Host, view: View): void {
      const earlier = views.get(host);
      views.set(host, view);
      if (!chosen) {
        if (haveEnoughAnswered()) stopWaiting();
        else systemRuntime.setTimer(MAJORITY_WAIT_MS, stopWaiting, true);
      } else if (isSamePrimary(view, chosen)) {
        if (view.epoch >= chosen.epoch) chosen = view;
        remember(chosen);
      } else if (view.epoch > chosen.epoch || (earlier && isSamePrimary(earlier, chosen))) {
        // A sentinel that leaves our primary is heeded whatever its epoch, which it may hide.
        remember(view);
        lifetime.end(new Error(`The sentinels have made ${showHosts([view.primary])} the primary`));
      }
    }

    function startWatching(host: Host): void {
      failures.delete(host);
      const own = new ConnectionLifetime();
      own.onEnd(lifetime.onEnd(own.end));
      own.onEnd((error) => {
        failures.set(host, { error: naming(host, error), retryAtMs: systemRuntime.monotonicMs() + POLL_MS });
        if (haveEnoughAnswered()) stopWaiting();
      });
      if (own.open) watch(own, host, (view) => onView(host, view)).catch(own.end);
    }

    const answered = new Promise<void>((resolve) => {
      stopWaiting = resolve;
    });
    for (const host of hosts) startWatching(host);
    await lifetime.race(answered);
    if (views.size === 0) throw mostTelling([...failures.values()].map(({ error }) => error));
    chosen = choose([...views.values()]);

    const link = await dialAt(lifetime, chosen.primary);
    const send: Send = (...args) => {
      // No timer does this: a socket that is connecting keeps an idle process alive.
      for (const [host, { retryAtMs }] of failures) if (systemRuntime.monotonicMs() >= retryAtMs) startWatching(host);
      return link.send(...args);
    };
    return { send, prefix };
  };
}

async function viewOf(send: Send, masterName: string): Promise<View> {
  // The epoch is read first, so that it is never newer than the address. During a failover the first reply has the
  // new epoch beside the old address, and only the second names the new primary.
  const [master, address] = await Promise.all([
    send("sentinel", "master", masterName).catch(emptyIfDenied).then(parsePairs),
    send("sentinel", "get-master-addr-by-name", masterName),
  ]);
  if (!Array.isArray(address)) throw new Error(`It knows no master named "${masterName}"`);
  return {
    primary: { host: `${address[0]}`, port: Number(`${address[1]}`) },
    epoch: Number(master["config-epoch"]) || 0,
  };
}

function isSamePrimary({ primary: a }: View, { primary: b }: View): boolean {
  return a.host === b.host && a.port === b.port;
}

function naming(sentinel: Host, error: unknown): unknown {
  if (error instanceof GraupelError) return error;
  const named = new Error(`Sentinel ${showHosts([sentinel])}: ${messageOf(error)}`);
  return Object.assign(named, { code: Object(error).code });
}

/** A sentinel that refuses a login says more than one that is down. */
function mostTelling(errors: unknown[]): unknown {
  return errors.find((error) => !Object(error).code) ?? errors[0];
}
