// The process that `serve --workers` starts: it runs the workers, replaces those that end, and speaks for them all.
import { once } from "node:events";
import { GraupelError } from "../../core/errors.ts";
import { systemRuntime } from "../../core/runtime.ts";
import { showDuration } from "../../core/show.ts";
import { aborted, sleep } from "../../core/wait.ts";
import { schemeOf } from "../../stores/network/url.ts";
import type { ServerEvent, ServerOptions } from "../api.ts";
import { CLOSED, DRAINING, listening, listeningFirst } from "../log.ts";
import { resolveSettings, type ServerSettings } from "../settings.ts";
import { reviveError } from "./channel.ts";
import { PrimaryMetrics } from "./primary-metrics.ts";
import type { PrimaryCalls, Secrets, WorkersEvent } from "./protocol.ts";
import { planRestart, type Restart } from "./restarts.ts";
import { canShareSockets, type SharedSocket, shareSocket } from "./sockets.ts";
import { Totals } from "./totals.ts";
import { WorkerProcess } from "./worker-process.ts";

/** After the drain. It is longer than a worker waits for its callers and its store, so one that is still there is stuck. */
const STOP_WITHIN_MS = 35_000;

/**
 * Serves until `signal` fires, and resolves once every worker has ended.
 * @throws What `openServer` throws, if a worker cannot start at first. After a crash loop, `INTERNAL` or the last cause.
 */
export async function runPrimary(options: ServerOptions, workers: number, signal: AbortSignal): Promise<void> {
  const settings = resolveSettings(options);
  checkFitForWorkers(options);
  const sockets: SharedSocket[] = [];
  try {
    sockets.push(await shareSocket("http", settings.http));
    if (settings.resp) sockets.push(await shareSocket("redis", settings.resp));
    await new Primary(settings, { tokens: options.tokens, tls: options.tls }, workers, sockets).run(signal);
  } finally {
    for (const socket of sockets) socket.close();
  }
}

function checkFitForWorkers({ store, node }: ServerOptions): void {
  const refuse = (reason: string) => new GraupelError("INVALID_ARGUMENT", `--workers ${reason}`);
  if (!canShareSockets()) throw refuse("needs Node, on a system other than Windows. Run several sidecars instead.");
  if (typeof store === "string" && schemeOf(store) === "memory") {
    throw refuse("cannot share a memory store: each would have its own, and their IDs would collide. Give a path.");
  }
  if (typeof node === "number") throw refuse("gives each worker a node of its own, so --node cannot pin one.");
}

class Primary {
  readonly #settings: ServerSettings;
  readonly #secrets: Secrets;
  readonly #count: number;
  readonly #sockets: readonly SharedSocket[];
  readonly #emit: (event: WorkersEvent) => void;
  readonly #metrics = new PrimaryMetrics();
  readonly #totals = new Totals();
  readonly #workers = new Set<WorkerProcess>();
  readonly #stop = new AbortController();
  /** The numbers under which no worker has had a node yet. The failure of such a worker is the whole server's. */
  readonly #unstarted: Set<number>;
  /** Set once all workers have listened, and the log has said where. */
  #announced = false;
  #failure: GraupelError | undefined;

  constructor(settings: ServerSettings, secrets: Secrets, count: number, sockets: readonly SharedSocket[]) {
    this.#settings = settings;
    this.#secrets = secrets;
    this.#count = count;
    this.#sockets = sockets;
    this.#emit = listeningFirst((event) => {
      this.#metrics.logged(event);
      settings.emit(event as ServerEvent);
    });
    this.#unstarted = new Set(Array.from({ length: count }, (_, index) => index + 1));
  }

  async run(signal: AbortSignal): Promise<void> {
    if (signal.aborted) throw aborted(signal);
    signal.addEventListener("abort", () => this.#stop.abort());
    const stopping = once(this.#stop.signal, "abort");
    const allEnded = Promise.all([...this.#unstarted].map((number) => this.#keepRunning(number)));
    await stopping;

    const failed = this.#failure !== undefined;
    const drainMs = failed ? 0 : this.#settings.drainMs;
    if (!failed) this.#emit(DRAINING);
    for (const worker of this.#workers) worker.stop({ drain: !failed });
    const timers = [
      // When the workers close theirs. A socket that is held past that would queue connections that nobody accepts.
      setTimeout(() => this.#sockets.forEach((socket) => void socket.close()), drainMs),
      setTimeout(() => this.#workers.forEach((worker) => void worker.kill()), drainMs + STOP_WITHIN_MS),
    ];
    await allEnded;
    timers.forEach(clearTimeout);
    if (failed) throw this.#failure;
    if (this.#unstarted.size === this.#count) throw aborted(signal);
    this.#emit(CLOSED);
  }

  /** Keeps a worker running under this number until the server stops. */
  async #keepRunning(number: number): Promise<void> {
    const { signal } = this.#stop;
    let restart: Restart | undefined;
    while (!signal.aborted) {
      if (restart !== undefined) this.#metrics.restarts++;
      const worker = new WorkerProcess(number, this.#sockets, (from) => this.#callsOf(from));
      this.#workers.add(worker);
      this.#totals.add(worker);
      const how = await worker.ended;
      this.#workers.delete(worker);
      this.#totals.retire(worker);

      const { pid, failure: error, startedMs = performance.now() } = worker;
      const exited = { type: "worker-exited", worker: number, pid, error } as const;
      const message = `Worker ${number} ${error ? `could not start. ${error.message}` : `${how}.`}`;
      if (signal.aborted) {
        if (!worker.exitedCleanly && !this.#failure) this.#emit({ ...exited, level: "warn", message });
        return;
      }
      restart = planRestart(restart, performance.now() - startedMs);
      const { exits, pauseMs, isCrashLoop } = restart;
      // Workers that serve hold grants that may outlast the trouble, so they are never given up for one that cannot.
      if (isCrashLoop && !this.#isServing()) {
        const summary = `The server is not serving, and a worker has ended ${exits} times in a row. ${message}`;
        return this.#fail(new GraupelError(error?.code ?? "INTERNAL", summary));
      }
      const level = isCrashLoop ? "alarm" : "warn";
      this.#emit({ ...exited, level, message: `${message} It is replaced in ${showDuration(pauseMs)}.` });
      await sleep(systemRuntime, pauseMs, signal).catch(() => {});
    }
  }

  #callsOf(worker: WorkerProcess): PrimaryCalls {
    const { number } = worker;
    return {
      assignment: () => ({
        secrets: this.#secrets,
        workers: this.#count,
        listensWhileStarting: !this.#isServing(),
      }),
      log: (event) => {
        if (event.type === "listening") this.#onListening(worker, event.node);
        else if (event.type !== "draining" && event.type !== "closed") this.#emit({ ...event, worker: number });
      },
      started: () => {
        worker.startedMs = performance.now();
        this.#unstarted.delete(number);
        const message = `Worker ${number} is serving, as process ${worker.pid}.`;
        this.#emit({ type: "worker-started", level: "info", message, worker: number, pid: worker.pid });
      },
      failed: (error) => {
        worker.failure = error;
        if (this.#unstarted.has(number)) this.#fail(reviveError(error));
      },
      scrape: () => this.#totals.scrape((answered) => this.#metrics.render(this.#count, answered)),
      mayStartScope: this.#settings.mayStartScope,
    };
  }

  #onListening(worker: WorkerProcess, node: number): void {
    worker.listening = true;
    if (this.#announced || [...this.#workers].filter((each) => each.listening).length < this.#count) return;
    this.#announced = true;
    const urls = this.#sockets.map(({ url }) => url);
    this.#emit(listening(urls, node));
  }

  #isServing(): boolean {
    return this.#announced && [...this.#workers].some(({ startedMs }) => startedMs !== undefined);
  }

  #fail(error: GraupelError): void {
    if (this.#stop.signal.aborted) return;
    this.#failure = error;
    this.#stop.abort();
  }
}
