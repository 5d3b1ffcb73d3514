// A sidecar under loads that it cannot keep up with, each on a server of its own. It reads peak memory from Linux's /proc.
// OVERLOAD_ROWS is a pattern that picks rows.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createSecureContext } from "node:tls";
import { type Address, ask, askOnce, askUntilGone, connectTo, get, requestIds } from "../../test/support/callers.ts";
import { BIN } from "../../test/support/paths.ts";
import { makeCertificate } from "../../test/support/servers/certificate.ts";
import { openSandbox } from "../../test/support/servers/processes.ts";
import { type Sidecar, startListening } from "../../test/support/sidecar.ts";
import { atMost, quantile, type Row } from "../suite.ts";

type Transport = "TCP" | "TLS" | "a Unix socket";

interface Setup {
  readonly sidecar: Sidecar;
  /** Where the load goes. */
  readonly address: Address;
  /** Where probes go. */
  readonly http: Address;
}

interface Load {
  readonly work: string;
  readonly nodeFlags?: readonly string[];
  measure(setup: Setup): Promise<Omit<Row, "work">>;
}

const UNREAD_MS = 4000;
const GIVE_UP_MS = 20_000;

/** How long an answer took. One that is a refusal, or that never comes, counts as `GIVE_UP_MS`. */
async function time(answer: Promise<{ ok: boolean }>): Promise<number> {
  const startMs = performance.now();
  const served = await Promise.race([answer.catch(() => undefined), sleep(GIVE_UP_MS, undefined, { ref: false })]);
  return served?.ok ? performance.now() - startMs : GIVE_UP_MS;
}

/** The longest wait of a caller that asks ten times a second, on a new connection each time, until `end` settles. */
async function longestWait(address: Address, request: string, end: Promise<unknown>): Promise<number> {
  const waits = [time(askOnce(address, request))];
  const timer = setInterval(() => waits.push(time(askOnce(address, request))), 100);
  await end.finally(() => clearInterval(timer));
  return Math.max(...(await Promise.all(waits)));
}

function unread(connections: number, format = "uuidv7", nodeFlags: readonly string[] = []): Load {
  const work = `${connections} connections pipeline 16 batches of 10,000 (${format}) and never read`;
  const requests = (address: Address) => requestIds(address, 10_000, format).repeat(16);
  return { ...pipelined(connections, format, requests), work: [work, ...nodeFlags].join(", "), nodeFlags };
}

function flood(connections: number): Load {
  const work = `${connections} connections pipeline 5,000 requests for one ID and never read`;
  return { ...pipelined(connections, "uuidv7", (address) => requestIds(address).repeat(5000)), work };
}

/** `format` is that of the bystander's batch. */
function pipelined(connections: number, format: string, requests: (address: Address) => string): Omit<Load, "work"> {
  return {
    async measure({ sidecar, address }) {
      const sockets = Array.from({ length: connections }, () => connectTo(address).on("error", () => {}));
      await Promise.all(sockets.map((socket) => ask(socket, requestIds(address))));
      for (const socket of sockets) socket.pause().write(requests(address));
      const end = sleep(UNREAD_MS);
      const [one, batch] = await Promise.all([
        longestWait(address, requestIds(address), end),
        longestWait(address, requestIds(address, 10_000, format), end),
      ]);
      const peakMiB = peakMiBOf(sidecar);
      for (const socket of sockets) socket.destroy();
      return {
        figures: [],
        targets: [
          atMost(200, "MiB at the peak", peakMiB),
          atMost(1000, "ms at worst for a bystander's ID", one),
          atMost(1000, "ms at worst for a bystander's batch of 10,000", batch),
        ],
      };
    },
  };
}

/** Infinite if the server has died. */
function peakMiBOf({ child }: Sidecar): number {
  if (child.exitCode !== null || child.signalCode !== null) return Number.POSITIVE_INFINITY;
  return Number(/^VmHWM:\s*(\d+)/m.exec(readFileSync(`/proc/${child.pid}/status`, "utf8"))?.[1]) / 1024;
}

/** `request` is a path for wrk, or the arguments of redis-benchmark. */
function newcomers(request: string): Load {
  return {
    work: `500 connections repeat \`${request}\`, and 1,000 new ones arrive`,
    async measure({ address, http }) {
      const { pathname, port } = new URL(address.url);
      const [program, args] =
        address.protocol === "http"
          ? ["wrk", ["-t1", "-c500", "-d60s", "--timeout", "60s", address.url + request]]
          : [
              "redis-benchmark",
              [...(port ? ["-p", port] : ["-s", pathname]), "-c", "500", "-n", "1000000000", ...request.split(" ")],
            ];
      const arrive = () => Promise.all(Array.from({ length: 1000 }, () => time(askOnce(address, requestIds(address)))));
      const unloaded = await arrive();
      const load = spawn(program, args, { stdio: "ignore" });
      const ended = once(load, "exit");
      try {
        await sleep(3000);
        const arrivals = arrive();
        const probes = await Promise.all(["/healthz", "/readyz"].map((path) => longestWait(http, get(path), arrivals)));
        const waits = await arrivals;
        if (load.exitCode !== null) throw new Error(`${program} ended early, so the server was not under load.`);
        return {
          figures: [
            { subject: "a newcomer's median wait", value: quantile(waits, 0.5), unit: "ms" },
            { subject: "the longest wait with no load", value: Math.max(...unloaded), unit: "ms" },
          ],
          targets: [
            atMost(2000, "ms at worst for a newcomer", Math.max(...waits)),
            atMost(1000, "ms at worst for a probe", Math.max(...probes)),
          ],
        };
      } finally {
        load.kill();
        await ended;
      }
    },
  };
}

const SHUTDOWN: Load = {
  work: "SIGTERM while 50 connections ask without a pause",
  async measure({ sidecar, address }) {
    const callers = Array.from({ length: 50 }, () => askUntilGone(address, () => {}));
    await sleep(500);
    const signalledMs = performance.now();
    await sidecar.stop();
    const tookMs = performance.now() - signalledMs;
    // The Redis protocol has no way to announce a last reply, so there the end of the stream is the refusal.
    const clean = address.protocol === "http" ? "REFUSED" : "EOF";
    const cut = (await Promise.all(callers)).filter((ending) => ending !== clean);
    return {
      figures: [{ subject: "from the signal to the exit", value: tookMs, unit: "ms" }],
      targets: [atMost(0, "callers cut off", cut.length)],
    };
  },
};

const ROWS: readonly [Address["protocol"], Transport, Load][] = [
  ["http", "TCP", unread(100)],
  ["http", "TCP", unread(1000)],
  ["http", "TCP", unread(1000, "uuidv7", ["--max-old-space-size=128", "--max-semi-space-size=16"])],
  ["http", "TCP", unread(1000, "snowflake")],
  ["http", "TLS", unread(1000)],
  ["http", "a Unix socket", unread(1000)],
  ["resp", "TCP", unread(1000)],
  ["resp", "TLS", unread(1000)],
  ["resp", "a Unix socket", unread(1000)],
  ["http", "TCP", flood(100)],
  ["http", "TCP", flood(1000)],
  ["resp", "TCP", flood(1000)],
  ["http", "TCP", newcomers("/v1/id")],
  ["http", "TCP", newcomers("/v1/ids?count=1000")],
  ["http", "TCP", newcomers("/v1/ids?count=10000&format=uuidv7")],
  ["http", "TLS", newcomers("/v1/id")],
  ["resp", "TCP", newcomers("-P 32 NEXT")],
  ["resp", "a Unix socket", newcomers("NEXT 1000 uuidv7")],
  ["http", "TCP", SHUTDOWN],
  ["http", "TLS", SHUTDOWN],
  ["http", "a Unix socket", SHUTDOWN],
  ["resp", "TCP", SHUTDOWN],
  ["resp", "TLS", SHUTDOWN],
  ["resp", "a Unix socket", SHUTDOWN],
];

export async function run(): Promise<Row[]> {
  const picked = new RegExp(process.env.OVERLOAD_ROWS ?? "");
  const sandbox = openSandbox();
  const rows: Row[] = [];
  try {
    const { certFile, keyFile } = await makeCertificate(sandbox);
    for (const [protocol, transport, { nodeFlags = [], ...load }] of ROWS) {
      const work = `${protocol === "http" ? "HTTP" : "the Redis protocol"} over ${transport}: ${load.work}`;
      if (!picked.test(work)) continue;
      const directory = mkdtempSync(join(sandbox.directory, "run-"));
      const ports = ["--port", "0", "--resp-port", "0"];
      const flags = {
        TCP: ports,
        TLS: [...ports, "--tls-cert", certFile, "--tls-key", keyFile],
        "a Unix socket": ["--socket", join(directory, "http"), "--resp-socket", join(directory, "resp")],
      }[transport];
      const serve = ["serve", "--store", join(directory, "store"), "--create", ...flags];
      const sidecar = await startListening([...nodeFlags, BIN, ...serve]);
      const secureContext = transport === "TLS" ? createSecureContext({ ca: readFileSync(certFile) }) : undefined;
      const http = { url: sidecar.url, protocol: "http", secureContext } as const;
      const address = protocol === "http" ? http : { url: sidecar.respUrl, protocol, secureContext };
      rows.push({ work, ...(await load.measure({ sidecar, address, http }).finally(() => sidecar.stop("SIGKILL"))) });
    }
    return rows;
  } finally {
    await sandbox.clear();
  }
}
