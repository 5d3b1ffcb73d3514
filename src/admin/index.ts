// graupel/admin: the operator's commands, on any `Store`. The CLI calls these too. It has no `node:` module.
import { checkBoolean, checkInteger, checkName } from "../core/check.ts";
import { GraupelError } from "../core/errors.ts";
import { systemRuntime } from "../core/runtime.ts";
import { sleep } from "../core/wait.ts";
import { DEFAULT_MAX_SKEW_MS } from "../namespace/store-clock.ts";
import { syncCallsOf } from "../records/run.ts";
import { checkBigint, checkSettings, MAX_VALUE, SETTING_NAMES } from "../sequence/series.ts";
import type {
  AdminOptions,
  DoctorOptions,
  DoctorResult,
  FenceOptions,
  FenceResult,
  FenceSequenceOptions,
  FenceSequenceResult,
  InitOptions,
  InitResult,
  ReserveNodeOptions,
  ReserveNodeResult,
  ResumeOptions,
  ResumeResult,
} from "./api.ts";
import { examine } from "./doctor.ts";
import { fenceNamespace } from "./fence.ts";
import { fenceSequence as fenceSequenceSteps } from "./fence-sequence.ts";
import { init as initSteps } from "./init.ts";
import { type NodesReport, reportNodes } from "./nodes.ts";
import {
  checkFloor,
  checkInitSettings,
  checkOpenStore,
  DEFAULT_FENCE_MARGIN_MS,
  INIT_OPTIONS,
  MAX_MARGIN_MS,
  targetOf,
} from "./options.ts";
import { releaseNodes } from "./release-nodes.ts";
import { reserveAndWait } from "./reserve-node.ts";
import { resume as resumeSteps } from "./resume.ts";

export type * from "./api.ts";
export type { NodesReport };

/**
 * Sets a namespace up, or checks that it is set up as asked and makes the changes that are safe. On a server, a new
 * namespace takes 3 s. Call it once, and not at each start: on a store that was emptied while no client ran, nothing
 * would show that the namespace begins again.
 * @throws `LAYOUT_MISMATCH`, `SETTINGS_MISMATCH`, `TIME_OUT_OF_RANGE`, a `STORE_…` or `INVALID_…` code.
 */
export async function init(options: InitOptions): Promise<InitResult> {
  const { store, namespace, shape, signal, perform } = targetOf("init", options, INIT_OPTIONS);
  const request = { ...checkInitSettings(options), namespace, shape, embedded: syncCallsOf(store) !== undefined };
  const { waitMs, ...result } = await perform(initSteps(request, systemRuntime));
  if (waitMs > 0) await sleep(systemRuntime, waitMs, signal);
  return result;
}

/**
 * Reports a namespace's settings, who holds which node, and the sequences. It writes nothing.
 * @throws `NOT_INITIALIZED`, `LAYOUT_MISMATCH`, a `STORE_…` or `INVALID_…` code.
 */
export async function nodes(options: AdminOptions): Promise<NodesReport> {
  const { namespace, shape, perform } = targetOf("nodes", options);
  return perform(reportNodes(namespace, systemRuntime, shape));
}

/**
 * Checks a store, its clock and a namespace, and that `peer` can make no ID that it can. It writes nothing. What is
 * wrong with them is a finding, and not an error.
 * @throws `ABORTED`, an `INVALID_…` code.
 */
export async function doctor(options: DoctorOptions): Promise<DoctorResult> {
  const target = targetOf("doctor", options, ["maxSkewMs", "peer"]);
  const { maxSkewMs = DEFAULT_MAX_SKEW_MS } = options;
  checkInteger("maxSkewMs", maxSkewMs, 0, MAX_MARGIN_MS);
  const peer = options.peer === undefined ? undefined : checkOpenStore("peer", options.peer);
  const findings = await examine({ ...target, maxSkewMs, peer }, systemRuntime);
  return { ok: findings.every(({ level }) => level !== "danger"), findings };
}

/**
 * Makes a namespace safe after its store has lost writes, by barring every tick that a forgotten grant can hold. Keep all
 * clients off until it resolves, and call it again if it fails. It cannot be undone. It turns backfill off, and
 * halts every sequence until `resume`.
 * @throws `NOT_INITIALIZED`, `LAYOUT_MISMATCH`, `CLOCK_SKEW`, a `STORE_…` or `INVALID_…` code.
 */
export async function fence(options: FenceOptions): Promise<FenceResult> {
  const { namespace, shape, perform } = targetOf("fence", options, ["marginMs"]);
  const { marginMs = DEFAULT_FENCE_MARGIN_MS } = options;
  checkInteger("marginMs", marginMs, 0, MAX_MARGIN_MS);
  return perform(fenceNamespace({ namespace, shape, marginMs }, systemRuntime));
}

/**
 * Lets a namespace's sequences and backfills go on after a takeover or a fence. Every counter skips ahead, those made
 * later too. Skips add up and cannot be undone, and any but 0 turns backfill off.
 * @throws `COUNTER_EXHAUSTED` if the skip would use a sequence up, `NOT_INITIALIZED`, `LAYOUT_MISMATCH`, a `STORE_…` or
 * `INVALID_…` code.
 */
export async function resume(options: ResumeOptions): Promise<ResumeResult> {
  const { namespace, shape, perform } = targetOf("resume", options, ["skip"]);
  const skip = checkBigint("skip", options.skip, 0n, MAX_VALUE);
  return perform(resumeSteps({ namespace, shape, skip }, systemRuntime));
}

/**
 * Makes a sequence and all its scopes go on above a value, and lifts a halt. Keep all clients off until it resolves, and
 * call it again if it fails. It cannot be undone.
 * @throws `NOT_FOUND`, `SETTINGS_MISMATCH`, `NOT_INITIALIZED`, `LAYOUT_MISMATCH`, a `STORE_…` or `INVALID_…` code.
 */
export async function fenceSequence(options: FenceSequenceOptions): Promise<FenceSequenceResult> {
  const own = ["name", "above", "create", ...SETTING_NAMES];
  const { namespace, shape, perform } = targetOf("fenceSequence", options, own);
  const { name, create = false } = options;
  checkName("name", name);
  checkBoolean("create", create);
  const [above, settings] = [checkBigint("above", options.above, 0n, MAX_VALUE), checkSettings(options)];
  return perform(fenceSequenceSteps({ namespace, shape, name, above, settings, create }, systemRuntime));
}

/**
 * Sets a node aside for one generator that takes no grants, or a range for an old fleet or another store. That user must
 * mint no ID whose time is before the result's `from`. Generators that hold nodes of a range move to others, and the call
 * waits until their leases have ended, for 10 minutes at most. With `release`, it takes the name's nodes back: upgrade
 * every client first. Safe to repeat and to race.
 * @throws `NODES_EXHAUSTED` if a lease is in the way, `SETTINGS_MISMATCH` if the name or a node has another partner,
 * `NOT_FOUND`, `LIMIT_EXCEEDED`, `NOT_INITIALIZED`, `LAYOUT_MISMATCH`, `TIME_OUT_OF_RANGE`, a `STORE_…` or `INVALID_…` code.
 */
export async function reserveNode(options: ReserveNodeOptions): Promise<ReserveNodeResult> {
  const target = targetOf("reserveNode", options, ["name", "node", "last", "release", "floor"]);
  const { namespace, shape, perform } = target;
  const { node, last, release = false, floor } = options;
  const name = checkName("name", options.name);
  if (checkBoolean("release", release) ? (node ?? last) !== undefined : floor !== undefined) {
    throw new GraupelError("INVALID_ARGUMENT", "A release takes --floor and no --node, and a reservation no --floor.");
  }
  if (!release) return reserveAndWait(target, { namespace, shape, name, node, last }, systemRuntime);
  return perform(releaseNodes({ namespace, shape, name, floor: checkFloor("floor", floor) }, systemRuntime));
}
