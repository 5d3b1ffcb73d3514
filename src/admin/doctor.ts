// `graupel doctor`: looks at a store and a namespace, and writes nothing.
import { GraupelError } from "../core/errors.ts";
import type { Runtime } from "../core/runtime.ts";
import { type Meta, metaKey } from "../namespace/meta.ts";
import { openNamespace } from "../namespace/namespace.ts";
import { readClocks } from "../namespace/store-clock.ts";
import { run } from "../records/run.ts";
import { checkReplicas, get, type Steps, term } from "../records/steps.ts";
import type { Finding, Store } from "../stores/contract.ts";
import { checkFailoverCost, checkSpareLeases, checkTerm } from "./failover-findings.ts";
import { checkClocks, checkNamespace, dangerOf, ok, warn, withTimeLeft } from "./findings.ts";
import { type NodesReport, reportOpened } from "./nodes.ts";
import type { AdminTarget } from "./options.ts";
import { checkPeer, readSide } from "./peer.ts";

const UNCHECKED = warn(
  "durability",
  "This store cannot check its own settings.",
  "See that it is on a local disk that outlasts every process and container that uses it.",
);

interface Examination extends AdminTarget {
  readonly maxSkewMs: number;
  readonly peer?: Store | undefined;
}

/** A check that fails is a finding too, and the others go on unless the store is out of reach. */
export async function examine(target: Examination, runtime: Runtime): Promise<Finding[]> {
  const { store, namespace, shape, signal, maxSkewMs, peer, perform } = target;
  const reach = await check("store", async () => {
    await perform(get(metaKey(namespace)));
    return [ok("store", "It answers.")];
  });
  if (reach[0]?.level === "danger") return reach;
  const diagnosed = await check("durability", async () => store.diagnose?.({ signal }) ?? [UNCHECKED]);
  let fleet: NodesReport | undefined;
  const others = [
    ...(await check("clock", async () => checkClocks(await perform(readClocks(runtime)), maxSkewMs))),
    ...(await check("namespace", async () => {
      const opened = await perform(openNamespace({ namespace, shape, create: false }, runtime));
      const report = await perform(reportOpened(namespace, opened, runtime));
      fleet = report;
      const failover = await check("failover", () => perform(examineFailover(store, opened.meta.record, report)));
      const peers = await check("peer", async () => {
        if (peer === undefined) return [];
        const read = () => readSide(namespace, Date.parse(report.now) - maxSkewMs, runtime);
        return checkPeer(await perform(read()), await run(read(), peer, runtime, { signal }));
      });
      return [...checkNamespace(opened.shape, report, maxSkewMs), ...failover, ...peers];
    })),
  ];
  return [...reach, ...diagnosed.map((finding) => withTimeLeft(finding, fleet)), ...others];
}

async function check(subject: string, look: () => Promise<Finding[]>): Promise<Finding[]> {
  try {
    return await look();
  } catch (error) {
    if (!(error instanceof GraupelError) || error.code === "ABORTED") throw error;
    return [dangerOf(subject, error)];
  }
}

function* examineFailover(store: Store, meta: Meta, report: NodesReport): Steps<Finding[]> {
  const reading = store.term === undefined ? "none" : ((yield* term(report.term?.id)) ?? "unreadable");
  if (report.replicas > 0) yield* checkReplicas(report.replicas);
  return [
    checkFailoverCost(report, reading, store.checkReplicas !== undefined),
    ...checkTerm(report, meta.term?.identity, reading),
    ...checkSpareLeases(report),
  ];
}
