// `getSequence`: a sequence that stands in for the real one, and opens it when a call needs it.
import { checkName, checkOptions } from "../core/check.ts";
import type { CallOptions } from "../core/wait.ts";
import { Lazy } from "../namespace/lazy.ts";
import type { Platform } from "../namespace/options.ts";
import { getShared, sharedOptionNames } from "../namespace/shared.ts";
import type { Counter, Sequence, SharedSequence, SharedSequenceOptions } from "./api.ts";
import { checkScope } from "./keys.ts";
import { openSequenceOn, SEQUENCE_OPTIONS } from "./open.ts";

/** `getSequence`, on any platform. */
export function getSequenceOn(platform: Platform, options: SharedSequenceOptions): SharedSequence {
  checkOptions("getSequence", options, sharedOptionNames(SEQUENCE_OPTIONS));
  const name = checkName("name", options.name);
  const subject = `sequence "${name}"`;
  return getShared({
    subject,
    options,
    create(toOpen, onClose) {
      const lazy = new Lazy<Sequence>({
        runtime: platform.runtime,
        subject,
        open: (signal, onRetry) => openSequenceOn({ ...platform, onRetry }, { ...toOpen(), signal }),
        onClose,
      });
      return lazySequence(lazy, name, options.strict === true);
    },
  });
}

function lazySequence(lazy: Lazy<Sequence>, name: string, strict: boolean): SharedSequence {
  const close = () => lazy.close();
  return {
    ...lazyCounter(lazy, (sequence) => sequence),
    ready: async (options) => void (await lazy.whenOpen("ready", options)),
    scope(scope) {
      if (lazy.opened !== undefined) return lazy.opened.scope(scope);
      checkScope(scope);
      return lazyCounter(lazy, (sequence) => sequence.scope(scope));
    },
    status: () =>
      lazy.opened?.status() ?? {
        ...{ name, strict, closed: lazy.closed, halted: false, inHand: 0, scopes: 0 },
        ...{ waiting: lazy.waiting, waits: 0, fetches: 0, conflicts: 0, fetchFailures: 0 },
      },
    close,
    [Symbol.asyncDispose]: close,
  };
}

function lazyCounter(lazy: Lazy<Sequence>, pick: (sequence: Sequence) => Counter): Counter {
  let counter: Counter | undefined;
  const ifOpen = () => {
    counter ??= lazy.opened && pick(lazy.opened);
    return counter;
  };
  const whenOpen = (call: string, options: CallOptions | undefined) => lazy.whenOpen(call, options).then(pick);
  return {
    next: (options) => ifOpen()?.next(options) ?? whenOpen("next", options).then(({ next }) => next(options)),
    nextMany: (count, options) =>
      ifOpen()?.nextMany(count, options) ??
      whenOpen("nextMany", options).then(({ nextMany }) => nextMany(count, options)),
    nextRange: (count, options) =>
      ifOpen()?.nextRange(count, options) ??
      whenOpen("nextRange", options).then(({ nextRange }) => nextRange(count, options)),
    tryNext() {
      if (lazy.opened === undefined) lazy.tryOpen();
      return ifOpen()?.tryNext();
    },
  };
}
