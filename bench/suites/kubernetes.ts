// The load that a fleet on default settings puts on a Kubernetes API server, by that server's own metrics.
import { setTimeout as sleep } from "node:timers/promises";
import { openGenerator } from "graupel";
import { openStore } from "graupel/stores";
import { callKubernetes } from "../../test/support/servers/kubernetes.ts";
import { type Server, startServer } from "../../test/support/servers.ts";
import { atLeast, atMost, type Row } from "../suite.ts";

const PODS = 100;
const STEADY_MS = 60_000;
const IDLE_MS = 15_000;

export async function run(): Promise<Row[]> {
  const server = await startServer("kubernetes");
  try {
    await (await openGenerator({ store: server.url, create: true, neverUsed: true })).close();
    // Each is a store object with connections of its own, as a pod would have.
    const stores = await Promise.all(Array.from({ length: PODS }, () => openStore(server.url)));
    const before = await readCounters(server);
    const fleet = await Promise.all(stores.map((store) => openGenerator({ store, waitForStore: true })));
    const opened = await readCounters(server);
    const steady = await ratesOver(server, STEADY_MS);
    const nodes = new Set(fleet.map((ids) => ids.layout.decode(ids.next()).node)).size;
    await Promise.all(fleet.map((ids) => ids.close()));
    await Promise.all(stores.map((store) => store.close()));
    const idle = await ratesOver(server, IDLE_MS);

    const toOpen = opened.reads + opened.writes - before.reads - before.writes;
    const figures = [
      { subject: "reads", value: steady.reads, unit: "a second" },
      { subject: "writes", value: steady.writes, unit: "a second" },
      { subject: "the API server's CPU", value: 1000 * steady.cpuSeconds, unit: "millicores" },
      { subject: "the same with no pod", value: 1000 * idle.cpuSeconds, unit: "millicores" },
      { subject: "opening them all at once", value: toOpen, unit: "requests" },
    ];
    const perPod = (steady.reads + steady.writes) / PODS;
    const targets = [atLeast(PODS, "distinct nodes", nodes), atMost(1, "requests a second from each pod", perPod)];
    return [{ work: `${PODS} pods with a leased generator each`, figures, targets }];
  } finally {
    await server.stop();
  }
}

async function readCounters(server: Server) {
  const { reply } = await callKubernetes(server, "GET", "/metrics");
  const sum = (series: RegExp) => [...reply.matchAll(series)].reduce((total, [, value]) => total + Number(value), 0);
  return {
    reads: sum(/^apiserver_request_total\{.*resource="configmaps".*verb="(?:GET|LIST)".* (\S+)$/gm),
    writes: sum(/^apiserver_request_total\{.*resource="configmaps".*verb="(?:POST|PATCH)".* (\S+)$/gm),
    cpuSeconds: sum(/^process_cpu_seconds_total (\S+)$/gm),
  };
}

async function ratesOver(server: Server, ms: number): ReturnType<typeof readCounters> {
  const first = await readCounters(server);
  await sleep(ms);
  const last = await readCounters(server);
  const rate = (name: keyof typeof first) => (last[name] - first[name]) / (ms / 1000);
  return { reads: rate("reads"), writes: rate("writes"), cpuSeconds: rate("cpuSeconds") };
}
