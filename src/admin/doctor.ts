// `graupel doctor`: looks at a store and a namespace, and writes nothing.
import { type ErrorJson, GraupelError } from "../core/errors.ts";
import type { Runtime } from "../core/runtime.ts";
import { metaKey, readMeta } from "../namespace/meta.ts";
import { openNamespace } from "../namespace/namespace.ts";
import { readClocks } from "../namespace/store-clock.ts";
import { checkReplicas, get, type Steps, term } from "../records/steps.ts";
import type { Finding } from "../stores/contract.ts";
import { checkFailoverCost, checkSpareLeases, checkTerm } from "./failover-findings.ts";
import {
  checkClocks,
  checkGrants,
  checkLag,
  checkLayout,
  checkPool,
  checkReservedNodes,
  checkSequences,
  checkShortGrants,
} from "./findings.ts";
import { reportNodes, reportOpened } from "./nodes.ts";
import type { Target } from "./options.ts";

export interface Examination extends Target {
  readonly maxSkewMs: number;
}

const UNCHECKED: Finding = {
  level: "warn",
  subject: "durability",
  message: "This store cannot check its own settings.",
  remedy: "See that it is on a local disk that outlasts every process and container that uses it.",
};

/** A check that fails is a finding too, and the others go on unless the store is out of reach. */
export async function examine(examination: Examination, runtime: Runtime): Promise<Finding[]> {
  const { store, perform, signal } = examination;
  const reach = await check("store", () => perform(examineReach(examination)));
  if (reach[0]?.level === "danger") return reach;
  const findings = [
    ...reach,
    ...(await check("durability", async () => store.diagnose?.({ signal }) ?? [UNCHECKED])),
    ...(await check("clock", () => perform(examineClocks(examination, runtime)))),
    ...(await check("namespace", () => perform(examineNamespace(examination, runtime)))),
  ];
  if (findings.at(-1)?.subject === "namespace") return findings;
  return [...findings, ...(await check("failover", () => perform(examineFailover(examination, runtime))))];
}

async function check(subject: string, look: () => Promise<Finding[]>): Promise<Finding[]> {
  try {
    return await look();
  } catch (error) {
    if (!(error instanceof GraupelError) || error.code === "ABORTED") throw error;
    return [dangerOf(subject, error)];
  }
}

function dangerOf(subject: string, { code, message }: ErrorJson): Finding {
  // An error's message gives the facts first, and then the remedy.
  const [, facts = message, remedy = "Check the store's address, and that its server runs."] =
    /^(.*?\.)(?: ([A-Z].*))?$/s.exec(message) ?? [];
  return { level: "danger", subject, message: `${facts} [${code}]`, remedy };
}

function* examineReach({ namespace }: Examination): Steps<Finding[]> {
  yield* get(metaKey(namespace));
  return [{ level: "ok", subject: "store", message: "It answers." }];
}

function* examineClocks({ maxSkewMs }: Examination, runtime: Runtime): Steps<Finding[]> {
  const clocks = yield* readClocks(runtime);
  return clocks.storeMs === undefined ? [] : [checkClocks(clocks, maxSkewMs)];
}

function* examineFailover({ namespace, store }: Examination, runtime: Runtime): Steps<Finding[]> {
  const report = yield* reportNodes(namespace, runtime);
  const reading = store.term === undefined ? "none" : ((yield* term(report.term?.id)) ?? "unreadable");
  if (report.replicas > 0) yield* checkReplicas(report.replicas);
  const identity = (yield* readMeta(namespace))?.record.term?.identity;
  return [
    checkFailoverCost(report, reading, store.checkReplicas !== undefined),
    ...checkTerm(report, identity, reading),
    ...checkSpareLeases(report),
  ];
}

function* examineNamespace({ namespace, shape, maxSkewMs }: Examination, runtime: Runtime): Steps<Finding[]> {
  const opened = yield* openNamespace({ namespace, shape, create: false }, runtime);
  const report = yield* reportOpened(namespace, opened, runtime);
  return [
    checkLayout(opened.shape, report),
    checkPool(report),
    ...checkReservedNodes(report),
    checkShortGrants(report),
    ...checkLag(report),
    ...report.unreadable.map(({ error }) => dangerOf("records", error)),
    ...checkGrants(report, maxSkewMs),
    ...checkSequences(report),
  ];
}
