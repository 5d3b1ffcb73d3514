import { checkFunction, checkInteger, checkName, checkOptions } from "../core/check.ts";
import { GraupelError } from "../core/errors.ts";
import { guardListener } from "../core/events.ts";
import type { Runtime } from "../core/runtime.ts";
import { openNamespace } from "../namespace/namespace.ts";
import { Opener } from "../namespace/opener.ts";
import { NAMESPACE_OPTIONS, type Platform } from "../namespace/options.ts";
import type { Stored } from "../records/record.ts";
import type { Steps } from "../records/steps.ts";
import { Write } from "../records/write.ts";
import type { SequenceOptions } from "./api.ts";
import { SequenceClient, type SequenceClientSettings } from "./client.ts";
import { SequenceHandle } from "./handles.ts";
import { counterKey, type SequenceName } from "./keys.ts";
import { haltedError, LostWriteDetector } from "./lost-writes.ts";
import { newRecord, parseSequence, readSequence, type SequenceRecord, seriesOf } from "./records.ts";
import { checkAgreement, checkSettings, newSeries, type RequestedSettings, SETTING_NAMES } from "./series.ts";

const CLIENT_OPTIONS = ["blockSize", "reserveMs", "maxScopes", "onEvent"];
const MAX_BLOCK_SIZE = 1_000_000_000;
const MAX_RESERVE_MS = 86_400_000;
const MAX_SCOPES = 1_000_000;
const DEFAULT_BLOCK_SIZE = { min: 100, scopeMin: 10, max: 10_000_000 };

/** `openSequence`, in the real world or in the simulator's. */
export async function openSequenceOn(platform: Platform, options: SequenceOptions): Promise<SequenceHandle> {
  const { runtime } = platform;
  checkOptions("openSequence", options, ["name", ...NAMESPACE_OPTIONS, ...SETTING_NAMES, ...CLIENT_OPTIONS]);
  const name = checkName("name", options.name);
  const asked = resolveAsked(options);
  const settings = resolveClient(options);
  const emit = guardListener(checkFunction("onEvent", options.onEvent));

  const opener = await Opener.start(platform, options);
  const { store, release, namespace, create } = opener;
  const timeoutMs = platform.callTimeoutMs ?? opener.timeoutMs;
  try {
    const id = { namespace, name };
    await opener.run(() => openNamespace({ namespace, shape: undefined, create }, runtime));
    const stored = await opener.run(() => openRecord(id, asked, runtime));
    const detector = new LostWriteDetector(id, stored, runtime, emit);
    const counts = { waiting: 0, waits: 0, fetching: 0, fetches: 0, conflicts: 0, fetchFailures: 0 };
    const context = { id, store, runtime, timeoutMs, detector, counts, emit };
    return new SequenceHandle(new SequenceClient(context, settings, release));
  } catch (error) {
    await release();
    throw error;
  }
}

/** Reads a sequence's record, or creates it. Safe to race. */
function* openRecord(id: SequenceName, asked: RequestedSettings, runtime: Runtime): Steps<Stored<SequenceRecord>> {
  let stored = yield* readSequence(id);
  if (stored === undefined) {
    const key = counterKey(id);
    const outcome = yield* new Write(key, undefined, newRecord(newSeries(asked)), runtime).send();
    stored = outcome.acknowledged ?? parseSequence(key, outcome.found as string);
  }
  checkAgreement(id.name, seriesOf(stored.record), asked);
  if (stored.record.halted !== null) throw haltedError(id, stored.record.halted);
  return stored;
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
