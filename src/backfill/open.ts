import { checkBoolean, checkFunction, checkName, checkOptions, checkSignal } from "../core/check.ts";
import { GraupelError } from "../core/errors.ts";
import { guardListener } from "../core/events.ts";
import type { Runtime } from "../core/runtime.ts";
import { showTime } from "../core/show.ts";
import { toUnixMs } from "../core/time.ts";
import { checkTimeout, retry, type WaitOptions } from "../core/wait.ts";
import { resolveLayout } from "../layout/presets.ts";
import type { Shape } from "../layout/shape.ts";
import { checkedTickAt } from "../layout/timeline.ts";
import { readMeta } from "../namespace/meta.ts";
import { defaultMeta, mayCreate, type NamespaceRequest, openNamespace } from "../namespace/namespace.ts";
import type { Platform } from "../namespace/options.ts";
import { run, type Steps } from "../records/steps.ts";
import type { Store } from "../stores/contract.ts";
import { useStore } from "../stores/use.ts";
import type { Backfill, BackfillOptions } from "./api.ts";
import { checkKept, checkUse, claimInterval } from "./claim.ts";
import { BackfillMinter, type Interval } from "./minter.ts";
import { readBackfills } from "./record.ts";

type Target = Omit<BackfillOptions, "from" | "to" | "onEvent">;

interface Request extends NamespaceRequest {
  readonly name: string;
  readonly replay: boolean;
}

const OPTIONS = [
  "store",
  "name",
  "from",
  "to",
  "replay",
  "namespace",
  "create",
  "layout",
  "timeoutMs",
  "signal",
  "onEvent",
];

/** `openBackfill`, on any platform. With the `digest` of all its times, a replay with other times is refused. */
export async function openBackfillOn<Id extends bigint>(
  platform: Platform,
  options: BackfillOptions<Id>,
  digest: string | null = null,
): Promise<Backfill<Id>> {
  const { runtime } = platform;
  const { fromMs, toMs } = resolveInterval(checkOptions("openBackfill", options, OPTIONS));
  const emit = guardListener(checkFunction("onEvent", options.onEvent));

  return withStore(platform, options, async (store, request, wait) => {
    // As for a generator, a store that cannot be reached at all is reported at once.
    const shape = await run(preflight(request, runtime), store, runtime, wait);
    const [from, frontier] = [checkedTickAt(shape, fromMs), checkedTickAt(shape, toMs - 1)];
    const wanted = { name: request.name, from, frontier, grant: runtime.nonce(), digest };
    function* claim(): Steps<number> {
      yield* openNamespace({ ...request, shape }, runtime);
      return yield* claimInterval({ ...request, timeline: shape, wanted }, runtime);
    }
    const node = await retry(runtime, wait, () => run(claim(), store, runtime, wait));
    return new BackfillMinter(shape, node, { fromMs, toMs }, emit) as Backfill as Backfill<Id>;
  });
}

/** The layout that a backfill would have, after every check that needs no interval. It writes nothing. */
export function preflightBackfill(platform: Platform, target: Target): Promise<Shape> {
  const { runtime } = platform;
  return withStore(platform, target, (store, request, wait) => run(preflight(request, runtime), store, runtime, wait));
}

/** Creates no namespace: a layout whose epoch turns out too late for the rows must not be fixed for good. */
function* preflight(request: Request, runtime: Runtime): Steps<Shape> {
  const { namespace, name, replay, create } = request;
  const absent = create && (yield* readMeta(namespace)) === undefined;
  const found = absent ? undefined : yield* openNamespace({ ...request, create: false }, runtime);
  const shape = found?.shape ?? request.shape ?? resolveLayout("default");
  checkUse(namespace, name, replay, (yield* readBackfills(namespace))?.record.backfills ?? []);
  checkKept(namespace, (found?.meta.record ?? defaultMeta(shape)).backfill);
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
  { openStore }: Platform,
  target: Target,
  work: (store: Store, request: Request, wait: WaitOptions) => Promise<Result>,
): Promise<Result> {
  const { namespace = "default", name, replay = false, layout, create } = target;
  const wait = { timeoutMs: checkTimeout(target.timeoutMs), signal: checkSignal(target.signal) };
  const settled = {
    namespace: checkName("namespace", namespace),
    name: checkName("name", name),
    replay: checkBoolean("replay", replay),
    shape: layout === undefined ? undefined : resolveLayout(layout),
  };
  if (create !== undefined) checkBoolean("create", create);

  const { store, release } = await useStore(target.store, openStore);
  try {
    return await work(store, { ...settled, create: mayCreate(create, store) }, wait);
  } finally {
    await release();
  }
}
