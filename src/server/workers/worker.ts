// One worker: a server on the primary's sockets, which logs through the primary and ends with it.
import cluster, { type Worker } from "node:cluster";
import { once } from "node:events";
import { asGraupelError, GraupelError } from "../../core/errors.ts";
import { systemRuntime } from "../../core/runtime.ts";
import { withDeadline } from "../../core/wait.ts";
import { chosenNodes } from "../../layout/node-choice.ts";
import { resolveLayout } from "../../layout/presets.ts";
import type { ServerOptions } from "../api.ts";
import { MAX_WAIT_MS } from "../limits.ts";
import { Server } from "../open.ts";
import type { Service } from "../service.ts";
import { resolveSettings, type ServerSettings } from "../settings.ts";
import { Channel } from "./channel.ts";
import type { PrimaryCalls, WorkerCalls } from "./protocol.ts";

/** Past this, `request` events are dropped, as they are when the log's reader is stuck. */
const MAX_UNSENT_MESSAGES = 10_000;
/** How long a store's driver, or a claim that is being handed back, may keep a finished worker alive. */
const EXIT_WITHIN_MS = 2000;

/** Serves until the primary says stop, the primary dies, or `interrupt` fires. Returns the exit status. */
export async function runWorker(options: ServerOptions, interrupt: AbortSignal): Promise<number> {
  const self = cluster.worker as Worker;
  // Or else Node ends an orphan on the spot, with calls unanswered and its node held.
  self.exitedAfterDisconnect = true;
  const [stop, stopNow] = [new AbortController(), new AbortController()];
  const signal = AbortSignal.any([interrupt, stop.signal, stopNow.signal]);
  // An orphan does not drain, since the server that takes its primary's place needs the port.
  const orphaned = new Promise((resolve) => self.once("disconnect", resolve)).then(() => stopNow.abort());
  let server: Server | undefined;
  const primary = new Channel<PrimaryCalls>(self, {
    metrics: async () => (await server?.service.ownMetrics())?.getMetricsAsJSON() ?? [],
    check(someWorkerHangs) {
      if (server !== undefined) server.service.someWorkerHangs = someWorkerHangs;
    },
    stop: ({ drain }) => (drain ? stop : stopNow).abort(),
  } satisfies WorkerCalls);

  try {
    const { secrets, workers, listensWhileStarting } = await primary.call("assignment");
    server = await Server.create(settingsUnder(primary, { ...options, ...secrets, signal }));
    // To listen it asks the primary for the socket, and would wait for ever for one that has died.
    await Promise.race([server.start(listensWhileStarting), orphaned]);
    checkEnoughNodes(server.service, workers);
    await primary.tell("started");
    if (!signal.aborted) await once(signal, "abort");
    await server.drain(stopNow.signal);
    return 0;
  } catch (thrown) {
    if (signal.aborted) return 0;
    await primary.tell("failed", asGraupelError(thrown).toJSON());
    return 1;
  } finally {
    await server?.close();
    if (process.connected) process.disconnect();
    setTimeout(() => process.exit(), EXIT_WITHIN_MS).unref();
  }
}

function settingsUnder(primary: Channel<PrimaryCalls>, options: ServerOptions): ServerSettings {
  const { http, resp, ...settings } = resolveSettings(options);
  return {
    ...settings,
    http: { ...http, shared: true },
    resp: resp && { ...resp, shared: true },
    emit(event) {
      if (event.type !== "request" || primary.unsent < MAX_UNSENT_MESSAGES) void primary.tell("log", event);
    },
    mayStartScope: (key) => inTime(primary.call("mayStartScope", key)),
    scrapeWorkers: () => inTime(primary.call("scrape")),
  };
}

/** Only once it has started, since the layout may be the store's. */
function checkEnoughNodes({ layout, settings }: Service, workers: number): void {
  const { size } = chosenNodes(resolveLayout(layout), settings.generator.node);
  if (size >= workers) return;
  const message = `Each of ${workers} workers needs a node of its own, and --node and the layout leave ${size}.`;
  throw new GraupelError("INVALID_ARGUMENT", message);
}

function inTime<T>(answer: Promise<T>): Promise<T> {
  const timedOut = () => new GraupelError("SERVER_UNAVAILABLE", "This server's primary process does not answer.");
  return withDeadline(systemRuntime, { timeoutMs: MAX_WAIT_MS, timedOut }, () => answer);
}
