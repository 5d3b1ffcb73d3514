import { checkBoolean, checkFunction, checkName, checkOptions } from "../core/check.ts";
import { GraupelError } from "../core/errors.ts";
import { guardListener } from "../core/events.ts";
import type { Runtime } from "../core/runtime.ts";
import { messageOf, showTime } from "../core/show.ts";
import { afterSnapshot } from "../core/snapshot.ts";
import { toUnixMs } from "../core/time.ts";
import { resolveLayout } from "../layout/presets.ts";
import type { Shape } from "../layout/shape.ts";
import { checkedTickAt } from "../layout/timeline.ts";
import { NO_TERM, readMeta } from "../namespace/meta.ts";
import { defaultMeta, type NamespaceRequest, openNamespace } from "../namespace/namespace.ts";
import { Opener } from "../namespace/opener.ts";
import { NAMESPACE_OPTIONS, type Platform } from "../namespace/options.ts";
import { NamespaceView } from "../namespace/view.ts";
import { syncCallsOf } from "../records/run.ts";
import type { Steps } from "../records/steps.ts";
import type { Backfill, BackfillOptions } from "./api.ts";
import { checkAvailable, checkUse, claimInterval, confirmEntry } from "./claim.ts";
import { BackfillMinter, type Interval } from "./minter.ts";
import { type BackfillGrant, readBackfills } from "./record.ts";

type BackfillTarget = Omit<BackfillOptions, "from" | "to" | "onEvent">;

interface BackfillRequest extends NamespaceRequest {
  readonly name: string;
  readonly replay: boolean;
}

const OPTIONS = ["name", "from", "to", "replay", "layout", "onEvent", ...NAMESPACE_OPTIONS];
const CLOSE_TIMEOUT_MS = 10_000;

/** `openBackfill`, on any platform. With the `digest` of all its times, a replay with other times is refused. */
export async function openBackfillOn<Id extends bigint>(
  platform: Platform,
  options: BackfillOptions<Id>,
  digest: string | null = null,
): Promise<Backfill<Id>> {
  const { runtime } = platform;
  const { fromMs, toMs } = resolveInterval(checkOptions("openBackfill", options, OPTIONS));
  const emit = guardListener(checkFunction("onEvent", options.onEvent));

  return withStore(platform, options, async (opener, request) => {
    const shape = await opener.run(() => preflight(request, runtime));
    const [from, frontier] = [checkedTickAt(shape, fromMs), checkedTickAt(shape, toMs - 1)];
    const wanted = { name: request.name, from, frontier, grant: runtime.nonce(), digest };
    function* claim(): Steps<[BackfillGrant, NamespaceView]> {
      const view = yield* NamespaceView.open({ ...request, shape }, { runtime });
      return [yield* claimInterval({ replay: request.replay, wanted }, view), view];
    }
    const [entry, view] = await opener.run(claim);
    const { takeoverId } = view;
    function* confirmed(): Steps<void> {
      yield* view.reread();
      yield* confirmEntry(entry, takeoverId, view);
    }
    async function confirm(timeoutMs = opener.timeoutMs): Promise<void> {
      // An embedded store has no failover.
      if (syncCallsOf(opener.store) !== undefined) return;
      const again = { ...options, timeoutMs, waitForStore: true, signal: undefined };
      await withStore(platform, again, (reopened) => reopened.run(confirmed));
    }
    const minter = new BackfillMinter(shape, entry.node, { fromMs, toMs }, emit);
    afterSnapshot(() => minter.close());
    const onClose = () =>
      confirm(CLOSE_TIMEOUT_MS).catch((error) => {
        const message = `This backfill's IDs could not be confirmed as its own. ${messageOf(error)}`;
        emit({ type: "unconfirmed", level: "alarm", message, time: showTime(fromMs) });
      });
    return backfillOf(minter, confirm, view.server?.id === NO_TERM ? undefined : onClose) as Backfill<Id>;
  });
}

/** The object that users hold. `close()` calls `confirmOnClose` if there are IDs that `confirm()` has not covered. */
function backfillOf(
  minter: BackfillMinter,
  confirm: () => Promise<void>,
  confirmOnClose?: () => Promise<void>,
): Backfill {
  /** How many IDs had been minted when `confirm` last began. Its caller has been told the outcome. */
  let checked = 0;
  let closing: Promise<void> | undefined;
  async function close(): Promise<void> {
    minter.close();
    if (minter.status().minted !== checked) await confirmOnClose?.();
  }
  const closeOnce = () => (closing ??= close());
  return {
    layout: minter.layout,
    at: (time) => minter.at(time),
    confirm() {
      checked = minter.status().minted;
      return confirm();
    },
    status: () => minter.status(),
    close: closeOnce,
    [Symbol.asyncDispose]: closeOnce,
  };
}

/** The layout that a backfill would have, after every check that needs no interval. It writes nothing. */
export function preflightBackfill(platform: Platform, target: BackfillTarget): Promise<Shape> {
  return withStore(platform, target, (opener, request) => opener.run(() => preflight(request, platform.runtime)));
}

/** Creates no namespace: a layout whose epoch turns out too late for the rows must not be fixed for good. */
function* preflight(request: BackfillRequest, runtime: Runtime): Steps<Shape> {
  const { namespace, name, replay, create } = request;
  const absent = create && (yield* readMeta(namespace)) === undefined;
  const found = absent ? undefined : yield* openNamespace({ ...request, create: false }, runtime);
  const shape = found?.shape ?? request.shape ?? resolveLayout("default");
  checkUse(namespace, name, replay, (yield* readBackfills(namespace))?.record.backfills ?? []);
  checkAvailable(namespace, found?.meta.record ?? defaultMeta(shape), shape);
  return shape;
}

function resolveInterval({ from, to }: Pick<BackfillOptions, "from" | "to">): Interval {
  const [fromMs, toMs] = [toUnixMs("from", from), toUnixMs("to", to)];
  if (fromMs < toMs) return { fromMs, toMs };
  throw new GraupelError(
    "INVALID_ARGUMENT",
    `from, ${showTime(fromMs)}, must be before to, ${showTime(toMs)}, which the interval does not include.`,
  );
}

/** A backfill needs its store only to open. */
async function withStore<Result>(
  platform: Platform,
  target: BackfillTarget,
  work: (opener: Opener, request: BackfillRequest) => Promise<Result>,
): Promise<Result> {
  const { name, replay = false, layout } = target;
  const checked = {
    name: checkName("name", name),
    replay: checkBoolean("replay", replay),
    shape: layout === undefined ? undefined : resolveLayout(layout),
  };
  const opener = await Opener.start(platform, target);
  try {
    return await work(opener, { ...checked, ...opener.target });
  } finally {
    await opener.release();
  }
}
