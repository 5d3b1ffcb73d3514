// graupel/admin: the operator's commands, on any `Store`. The CLI calls these too. It has no `node:` module.
import { checkBoolean, checkInteger, checkName } from "../core/check.ts";
import { GraupelError } from "../core/errors.ts";
import { systemRuntime } from "../core/runtime.ts";
import { openNamespace } from "../namespace/namespace.ts";
import { readSequence } from "../sequence/records.ts";
import { checkBigint, checkSettings, MAX_VALUE, SETTING_NAMES } from "../sequence/series.ts";
import type {
  AdminOptions,
  DoctorOptions,
  DoctorResult,
  FenceOptions,
  FenceSequenceOptions,
  InitOptions,
  ReserveNodeOptions,
} from "./api.ts";
import { examine } from "./doctor.ts";
import { type FenceResult, fenceNamespace } from "./fence.ts";
import { fenceSequence as fenceSequenceSteps } from "./fence-sequence.ts";
import { type InitResult, init as initSteps } from "./init.ts";
import { type NodesReport, reportNodes } from "./nodes.ts";
import {
  checkInitSettings,
  DEFAULT_FENCE_MARGIN_MS,
  DEFAULT_MAX_SKEW_MS,
  INIT_OPTIONS,
  MAX_MARGIN_MS,
  targetOf,
} from "./options.ts";
import { type ReserveNodeResult, reserveNode as reserveNodeSteps } from "./reserve-node.ts";
import type { FenceSequenceResult } from "./sequences.ts";

export type {
  AdminOptions,
  DoctorOptions,
  DoctorResult,
  FenceOptions,
  FenceResult,
  FenceSequenceOptions,
  FenceSequenceResult,
  InitOptions,
  InitResult,
  NodesReport,
  ReserveNodeOptions,
  ReserveNodeResult,
};

/**
 * Sets a namespace up, or checks that it is set up as asked and makes the changes that are safe. Safe to repeat and to
 * race. Do not call it at each start: on a store that was flushed, it would begin the namespace again without a word.
 * @throws `LAYOUT_MISMATCH`, `SETTINGS_MISMATCH`, `TIME_OUT_OF_RANGE`, a `STORE_…` or `INVALID_…` code.
 */
export async function init(options: InitOptions): Promise<InitResult> {
  const { namespace, shape, perform } = await targetOf("init", options, INIT_OPTIONS);
  return perform(initSteps({ ...checkInitSettings(options), namespace, shape }, systemRuntime));
}

/**
 * Reports a namespace's settings, who holds which node, and the sequences. It writes nothing.
 * @throws `NOT_INITIALIZED`, `LAYOUT_MISMATCH`, a `STORE_…` or `INVALID_…` code.
 */
export async function nodes(options: AdminOptions): Promise<NodesReport> {
  const { namespace, shape, perform } = await targetOf("nodes", options);
  return perform(reportNodes(namespace, systemRuntime, shape));
}

/**
 * Checks a store, its clock and a namespace. It writes nothing. What is wrong with them is a finding, and not an error.
 * @throws `ABORTED`, an `INVALID_…` code.
 */
export async function doctor(options: DoctorOptions): Promise<DoctorResult> {
  const target = await targetOf("doctor", options, ["maxSkewMs"]);
  const { maxSkewMs = DEFAULT_MAX_SKEW_MS } = options;
  checkInteger("maxSkewMs", maxSkewMs, 0, MAX_MARGIN_MS);
  const findings = await examine({ ...target, maxSkewMs }, systemRuntime);
  return { ok: findings.every(({ level }) => level !== "danger"), findings };
}

/**
 * Makes a namespace safe after its store has lost writes, by barring every tick that a forgotten grant can hold. Keep all
 * clients off until it resolves, and call it again if it fails. It cannot be undone, and it turns backfill off.
 * @throws `NOT_INITIALIZED`, `LAYOUT_MISMATCH`, `CLOCK_SKEW`, a `STORE_…` or `INVALID_…` code.
 */
export async function fence(options: FenceOptions): Promise<FenceResult> {
  const { namespace, shape, perform } = await targetOf("fence", options, ["marginMs", "leasedSpare"]);
  const { marginMs = DEFAULT_FENCE_MARGIN_MS, leasedSpare = false } = options;
  checkInteger("marginMs", marginMs, 0, MAX_MARGIN_MS);
  checkBoolean("leasedSpare", leasedSpare);
  return perform(fenceNamespace({ namespace, shape, marginMs, leasedSpare }, systemRuntime));
}

/**
 * Makes a sequence and all its scopes go on above a value, and lifts a halt. Keep all clients off until it resolves, and
 * call it again if it fails. It cannot be undone.
 * @throws `NOT_FOUND`, `SETTINGS_MISMATCH`, `NOT_INITIALIZED`, `LAYOUT_MISMATCH`, a `STORE_…` or `INVALID_…` code.
 */
export async function fenceSequence(options: FenceSequenceOptions): Promise<FenceSequenceResult> {
  const own = ["name", "above", "create", ...SETTING_NAMES];
  const { namespace, shape, perform } = await targetOf("fenceSequence", options, own);
  const { name, create = false } = options;
  checkName("name", name);
  checkBoolean("create", create);
  const [above, settings] = [checkBigint("above", options.above, 0n, MAX_VALUE), checkSettings(options)];

  await perform(openNamespace({ namespace, shape, create: false }, systemRuntime));
  // Settings are for good, and a misspelt name would leave the real sequence open.
  if (!create && (await perform(readSequence({ namespace, name }))) === undefined) {
    throw new GraupelError(
      "NOT_FOUND",
      `Namespace "${namespace}" has no sequence "${name}". Check the name with "graupel nodes". If the store lost it, add --create, and any of --strict, --start, --max, --step and --offset that it had.`,
    );
  }
  const { sequence, created } = await perform(fenceSequenceSteps({ namespace, name, above, settings }, systemRuntime));
  return { sequence, created };
}

/**
 * Sets a node aside for good, for one generator that takes no grants. That generator must mint no ID whose time is before
 * the result's `from`. Safe to repeat and to race: a name keeps its node. It cannot be undone.
 * @throws `NODES_EXHAUSTED` if the node is leased, `SETTINGS_MISMATCH` if the name or the node has another partner,
 * `LIMIT_EXCEEDED`, `NOT_INITIALIZED`, `LAYOUT_MISMATCH`, `TIME_OUT_OF_RANGE`, a `STORE_…` or `INVALID_…` code.
 */
export async function reserveNode(options: ReserveNodeOptions): Promise<ReserveNodeResult> {
  const { namespace, shape, perform } = await targetOf("reserveNode", options, ["name", "node"]);
  const name = checkName("name", options.name);
  return perform(reserveNodeSteps({ namespace, shape, name, node: options.node }, systemRuntime));
}
