import { checkFunction, checkInteger, checkName, checkOptions } from "../core/check.ts";
import { GraupelError } from "../core/errors.ts";
import { guardListener } from "../core/events.ts";
import { afterSnapshot } from "../core/snapshot.ts";
import { checkTimeout } from "../core/wait.ts";
import { countersOf } from "../namespace/counters.ts";
import { isLossless } from "../namespace/meta.ts";
import { Opening, opened } from "../namespace/opening.ts";
import { NAMESPACE_OPTIONS, type Platform } from "../namespace/options.ts";
import { getShared, sharedOptionNames } from "../namespace/shared.ts";
import type { TakeoverEvent } from "../namespace/takeover.ts";
import { type Acknowledged, NamespaceView } from "../namespace/view.ts";
import type { Stored } from "../records/record.ts";
import type { Steps } from "../records/steps.ts";
import { update } from "../records/update.ts";
import { Write } from "../records/write.ts";
import type { StoreInUse } from "../stores/use.ts";
import type { SequenceEvent, SequenceOptions, SharedSequenceOptions } from "./api.ts";
import { SequenceClient, type SequenceClientSettings } from "./client.ts";
import { SequenceHandle } from "./handles.ts";
import { counterKey } from "./keys.ts";
import { haltedError, LostWriteDetector } from "./lost-writes.ts";
import { newRecord, parseSequence, readSequence, type SequenceRecord, seriesOf } from "./records.ts";
import { checkAgreement, checkSettings, newSeries, type RequestedSettings, SETTING_NAMES } from "./series.ts";
import { resolveAfterFailover } from "./skip.ts";

const CLIENT_OPTIONS = ["blockSize", "reserveMs", "maxScopes", "afterFailover", "onEvent"];
const SEQUENCE_OPTIONS: readonly string[] = ["name", ...NAMESPACE_OPTIONS, ...SETTING_NAMES, ...CLIENT_OPTIONS];
const MAX_BLOCK_SIZE = 1_000_000_000;
const MAX_RESERVE_MS = 86_400_000;
const MAX_SCOPES = 1_000_000;
const DEFAULT_BLOCK_SIZE = { min: 100, scopeMin: 10, max: 10_000_000 };

/** `openSequence`, on any platform. */
export async function openSequenceOn(platform: Platform, options: SequenceOptions): Promise<SequenceHandle> {
  checkOptions("openSequence", options, SEQUENCE_OPTIONS);
  return opened(
    newSequence(platform, () => options),
    options.signal,
  );
}

/** `getSequence`, on any platform. */
export function getSequenceOn(platform: Platform, options: SharedSequenceOptions): SequenceHandle {
  checkOptions("getSequence", options, sharedOptionNames(SEQUENCE_OPTIONS));
  const create = (latest: () => SequenceOptions, onClose: () => void) => newSequence(platform, latest, onClose);
  return getShared({ subject: `sequence "${checkName("name", options.name)}"`, options, create });
}

/** It touches nothing until a call needs it to be open. */
function newSequence(platform: Platform, latest: () => SequenceOptions, onClose?: () => void): SequenceHandle {
  const [{ runtime }, options] = [platform, latest()];
  const name = checkName("name", options.name);
  const asked = resolveAsked(options);
  const settings = resolveClient(options);
  const afterFailover = resolveAfterFailover(options.afterFailover);
  const emit = guardListener(checkFunction("onEvent", options.onEvent));
  const timeoutMs = platform.callTimeoutMs ?? checkTimeout(options.timeoutMs);
  const counts = {
    drawn: 0,
    waiting: 0,
    waits: 0,
    fetching: 0,
    fetches: 0,
    conflicts: 0,
    fetchFailures: 0,
    failuresByCode: {},
  };

  function* open({ store, release }: StoreInUse, namespace: NamespaceView): Steps<SequenceClient> {
    const id = { namespace: namespace.name, name };
    const { stored, written } = yield* openRecord(namespace, name, asked, afterFailover);
    const detector = new LostWriteDetector(id, stored, namespace, emit);
    detector.lastWrite = written && { ...written, counter: detector.counter };
    const warning = warningOf(namespace, name, stored.record);
    if (warning !== undefined) emit(warning);
    const context = { id, store, namespace, runtime, timeoutMs, detector, counts, emit };
    const client = new SequenceClient(context, settings, release);
    afterSnapshot(() => client.forget());
    return client;
  }
  const onTakeover = (event: TakeoverEvent) => emit({ ...event, sequence: name });
  const opening = new Opening(platform, {
    options: latest,
    openNamespace: (target) => NamespaceView.open({ ...target, shape: undefined }, { runtime, emit: onTakeover }),
    begin: (store, namespace) => ({ open: () => open(store, namespace), undo: store.release }),
    count: counts,
    onClose,
  });
  return new SequenceHandle({ name, strict: asked.strict === true, counts, opening, closed: false });
}

/** Reads a sequence's record, or creates it, and notes there what it does after a failover. Safe to race. */
function* openRecord(
  namespace: NamespaceView,
  name: string,
  asked: RequestedSettings,
  afterFailover: string | undefined,
): Steps<{ stored: Stored<SequenceRecord>; written: Acknowledged<SequenceRecord> | undefined }> {
  const id = { namespace: namespace.name, name };
  const key = counterKey(id);
  const { takeoverId, meta } = namespace;
  let stored = yield* readSequence(id);
  let written: Acknowledged<SequenceRecord> | undefined;
  if (stored === undefined) {
    const takeover = countersOf(meta).owed?.takeover ?? takeoverId;
    const record = { ...newRecord(newSeries(asked)), afterFailover, takeover };
    const outcome = yield* new Write(key, undefined, record, namespace.writer()).send();
    stored = outcome.acknowledged ?? parseSequence(key, outcome.found as string);
    written = outcome.acknowledged && { ...outcome.acknowledged, key, takeoverId };
  }
  checkAgreement(name, seriesOf(stored.record), asked);
  if (stored.record.halted !== null) throw haltedError(id, stored.record.halted);
  if (afterFailover === undefined || afterFailover === stored.record.afterFailover) return { stored, written };
  const known = stored;
  const choose = ({ record } = known) => ({ ...record, afterFailover });
  return { stored: yield* update({ key, known, parse: parseSequence }, choose, namespace.writer()), written };
}

/** So that nobody first learns of the halt when it comes. */
function warningOf(namespace: NamespaceView, name: string, record: SequenceRecord): SequenceEvent | undefined {
  const { server, meta } = namespace;
  const event = server?.volatile ? "restart" : server?.replicated && !isLossless(meta) ? "failover" : undefined;
  if (event === undefined || meta.failover === "lossless" || record.afterFailover !== undefined) return undefined;
  const cure =
    event === "restart"
      ? "Have the server sync each write"
      : `Run "graupel init --namespace ${namespace.name} --replicas 1" to lose none`;
  const message = `A ${event} of this server can lose writes, and sequence "${name}" then halts until somebody runs "graupel resume". ${cure}, or choose with afterFailover (--after-failover): "halt", or a number of values to skip.`;
  return { type: "halts-on-failover", level: "warn", message, sequence: name };
}

function resolveAsked(options: SequenceOptions): RequestedSettings {
  const asked = checkSettings(options);
  if (options.blockSize === undefined && options.reserveMs === undefined) return asked;
  if (!asked.strict) return { ...asked, strict: false };
  throw new GraupelError("INVALID_ARGUMENT", "A strict sequence holds no blocks: leave out blockSize and reserveMs.");
}

function resolveClient({
  blockSize = {},
  reserveMs = 30_000,
  maxScopes = 10_000,
}: SequenceOptions): SequenceClientSettings {
  const size = (name: string, value: unknown, least = 1) =>
    value === undefined ? undefined : checkInteger(name, value, least, MAX_BLOCK_SIZE);
  const bounds =
    typeof blockSize === "object"
      ? checkOptions("blockSize", blockSize, ["min", "max"])
      : { min: size("blockSize", blockSize), max: blockSize };
  const min = size("blockSize.min", bounds.min);
  const max = size("blockSize.max", bounds.max, min) ?? Math.max(DEFAULT_BLOCK_SIZE.max, min ?? 1);
  checkInteger("reserveMs", reserveMs, 1, MAX_RESERVE_MS);
  const sizing = (defaultMin: number) => ({ min: min ?? Math.min(defaultMin, max), max, reserveMs });
  return {
    sizing: sizing(DEFAULT_BLOCK_SIZE.min),
    scopeSizing: sizing(DEFAULT_BLOCK_SIZE.scopeMin),
    maxScopes: checkInteger("maxScopes", maxScopes, 1, MAX_SCOPES),
  };
}
