import { checkBoolean, checkFunction, checkInteger, checkName, checkOptions, checkSignal } from "../core/check.ts";
import { GraupelError } from "../core/errors.ts";
import { guardListener } from "../core/events.ts";
import type { Runtime } from "../core/runtime.ts";
import { checkTimeout } from "../core/wait.ts";
import { mayCreate, openNamespace } from "../namespace/namespace.ts";
import type { Stored } from "../records/record.ts";
import { get, run, type Steps } from "../records/steps.ts";
import { prepareWrite, send } from "../records/write.ts";
import { type OpenStore, useStore } from "../stores/use.ts";
import type { Sequence, SequenceOptions } from "./api.ts";
import { SequenceClient, type SequenceClientSettings } from "./client.ts";
import { SequenceHandle } from "./handles.ts";
import { counterKey, type SequenceName } from "./keys.ts";
import { haltedError, LostWriteDetector } from "./lost-writes.ts";
import { newRecord, parseSequence, type SequenceRecord, seriesOf } from "./records.ts";
import { checkAgreement, checkSettings, newSeries, type RequestedSettings, SETTING_NAMES } from "./series.ts";

const CLIENT_OPTIONS = ["blockSize", "reserveMs", "maxScopes", "timeoutMs", "signal", "onEvent"];
const MAX_BLOCK_SIZE = 1_000_000_000;
const MAX_RESERVE_MS = 86_400_000;
const MAX_SCOPES = 1_000_000;
const DEFAULT_BLOCK_SIZE = { min: 100, scopeMin: 10, max: 10_000_000 };

/** `openSequence`, in the real world or in the simulator's. */
export async function openSequenceOn(
  { runtime, openStore }: { readonly runtime: Runtime; readonly openStore: OpenStore },
  options: SequenceOptions,
): Promise<Sequence> {
  checkOptions("openSequence", options, ["store", "name", "namespace", "create", ...SETTING_NAMES, ...CLIENT_OPTIONS]);
  const { namespace = "default", name, create } = options;
  const id = { namespace: checkName("namespace", namespace), name: checkName("name", name) };
  const asked = resolveAsked(options);
  const settings = resolveClient(options);
  const timeoutMs = checkTimeout(options.timeoutMs);
  const wait = { timeoutMs, signal: checkSignal(options.signal) };
  const emit = guardListener(checkFunction("onEvent", options.onEvent));
  if (create !== undefined) checkBoolean("create", create);

  const { store, release } = await useStore(options.store, openStore);
  try {
    const request = { namespace, shape: undefined, create: mayCreate(create, store) };
    await run(openNamespace(request, runtime), store, runtime, wait);
    const stored = await run(openRecord(id, asked, runtime), store, runtime, wait);
    const detector = new LostWriteDetector(id, stored, runtime, emit);
    const counts = { waiting: 0, waits: 0, fetching: 0, fetches: 0, conflicts: 0, fetchFailures: 0 };
    return new SequenceHandle(
      new SequenceClient({ id, store, runtime, timeoutMs, detector, counts, emit }, settings, release),
    );
  } catch (error) {
    await release();
    throw error;
  }
}

/** Reads a sequence's record, or creates it. Safe to race. */
function* openRecord(id: SequenceName, asked: RequestedSettings, runtime: Runtime): Steps<Stored<SequenceRecord>> {
  const key = counterKey(id);
  let stored = parseSequence(key, yield* get(key));
  if (stored === undefined) {
    const write = prepareWrite(key, undefined, newRecord(newSeries(asked)), runtime);
    const outcome = yield* send(write);
    stored = (outcome.ours ? undefined : parseSequence(key, outcome.found)) ?? write.next;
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
