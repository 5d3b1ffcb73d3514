// The process that `serve --workers` starts: it runs the workers, replaces those that end or hang, and speaks for them all.
import cluster from "node:cluster";
import { once } from "node:events";
import { type ErrorJson, GraupelError } from "../../core/errors.ts";
import { systemRuntime } from "../../core/runtime.ts";
import { showDuration } from "../../core/show.ts";
import { aborted, sleep } from "../../core/wait.ts";
import { schemeOf } from "../../stores/network/url.ts";
import type { ServerEvent, ServerOptions } from "../api.ts";
import { CLOSED, DRAINING, listeningFirst } from "../log.ts";
import { resolveSettings, type ServerSettings } from "../settings.ts";
import { reviveError } from "./channel.ts";
import { type Child, forkChild } from "./child.ts";
import { startHolder } from "./holder.ts";
import type { PrimaryCalls, Secrets, WorkersEvent } from "./protocol.ts";
import { planRestart, type Restart } from "./restarts.ts";
import { Totals } from "./totals.ts";
import { CHECK_MS, Watchdog } from "./watchdog.ts";

/** After the drain. It is longer than a worker waits for its callers and its store, so one that is still there is stuck. */
const STOP_WITHIN_MS = 35_000;

/**
 * Serves until `signal` fires, and resolves once every worker has ended.
 * @throws What `openServer` throws, if a worker cannot start at first. After a crash loop, `INTERNAL` or the last cause.
 */
export async function runPrimary(options: ServerOptions, workers: number, signal: AbortSignal): Promise<void> {
  const settings = resolveSettings(options);
  checkFitForWorkers(options);
  const holder = await startHolder(settings.resp ? [settings.http, settings.resp] : [settings.http]);
  const releaseSockets = () => holder.process.kill("SIGKILL");
  const { tokens, tls, key, oldKeys } = options;
  try {
    await new Primary(settings, { tokens, tls, key, oldKeys }, workers).run(signal, releaseSockets);
  } finally {
    releaseSockets();
    await holder.ended;
  }
}

function checkFitForWorkers({ store, node }: ServerOptions): void {
  const refuse = (reason: string) => new GraupelError("INVALID_ARGUMENT", `--workers ${reason}`);
  if (process.platform === "win32" || process.versions.bun || process.versions.deno) {
    throw refuse("needs Node, on a system other than Windows. Run several sidecars instead.");
  }
  if (cluster.isWorker) throw refuse("cannot run inside another cluster, such as pm2's. Let one of the two fork.");
  if (typeof store === "string" ? schemeOf(store) === "memory" : store?.ephemeral) {
    throw refuse("cannot share a memory store: each would have its own, and their IDs would collide. Give a path.");
  }
  if (typeof node === "number") throw refuse("gives each worker a node of its own, so --node cannot pin one.");
}

interface WorkerState {
  /** From 1. A replacement has the number of the worker that it replaces. */
  readonly number: number;
  readonly child: Child;
  readonly watchdog: Watchdog;
  listening?: boolean;
  /** A reading of `performance.now()`, from when it had its node. */
  startedMs?: number;
  /** Why it could not start, if it said so. */
  failure?: ErrorJson;
}

class Primary {
  readonly #settings: ServerSettings;
  readonly #secrets: Secrets;
  readonly #count: number;
  readonly #emit: (event: WorkersEvent) => void;
  readonly #totals: Totals;
  readonly #workers = new Set<WorkerState>();
  readonly #stop = new AbortController();
  /** The numbers under which no worker has had a node yet. The failure of such a worker is the whole server's. */
  readonly #unstarted: Set<number>;
  /** Set once all workers have listened, and the log has said where. */
  #announced = false;
  #failure: GraupelError | undefined;

  constructor(settings: ServerSettings, secrets: Secrets, count: number) {
    this.#settings = settings;
    this.#secrets = secrets;
    this.#count = count;
    this.#totals = new Totals(count);
    this.#emit = listeningFirst((event) => {
      this.#totals.events.inc({ level: event.level });
      settings.emit(event as ServerEvent);
    });
    this.#unstarted = new Set(Array.from({ length: count }, (_, index) => index + 1));
  }

  async run(signal: AbortSignal, releaseSockets: () => void): Promise<void> {
    if (signal.aborted) throw aborted(signal);
    signal.addEventListener("abort", () => this.#stop.abort());
    const stopping = once(this.#stop.signal, "abort");
    const allEnded = Promise.all([...this.#unstarted].map((number) => this.#keepRunning(number)));
    const checks = setInterval(() => this.#checkWorkers(), CHECK_MS);
    await stopping;

    const failed = this.#failure !== undefined;
    const drainMs = failed ? 0 : this.#settings.drainMs;
    if (!failed) this.#emit(DRAINING);
    for (const { child } of this.#workers) this.#tellToStop(child);
    const killAll = () => this.#workers.forEach(({ child }) => void child.process.kill("SIGKILL"));
    const timers = [
      // When the workers close theirs. A socket that is held past that would queue connections that nobody accepts.
      setTimeout(releaseSockets, drainMs),
      setTimeout(killAll, drainMs + STOP_WITHIN_MS),
    ];
    await allEnded;
    timers.forEach(clearTimeout);
    clearInterval(checks);
    if (failed) throw this.#failure;
    if (this.#unstarted.size === this.#count) throw aborted(signal);
    this.#emit(CLOSED);
  }

  /** Keeps a worker running under this number until the server stops. */
  async #keepRunning(number: number): Promise<void> {
    const { signal } = this.#stop;
    let restart: Restart | undefined;
    while (!signal.aborted) {
      if (restart !== undefined) this.#totals.restarts++;
      const worker = this.#fork(number);
      this.#workers.add(worker);
      // One that waits for a disk can outlast SIGKILL, and the alarm must not wait for it.
      const how = await Promise.race([worker.child.ended, worker.watchdog.killed]);
      this.#workers.delete(worker);
      this.#totals.retire(number);

      const { failure: error, startedMs = performance.now() } = worker;
      const { pid, exitCode } = worker.child.process;
      const exited = { type: "worker-exited", worker: number, pid, error } as const;
      const message = `Worker ${number} ${error ? `could not start. ${error.message}` : `${how}.`}`;
      if (signal.aborted) {
        if (exitCode !== 0 && !this.#failure) this.#emit({ ...exited, level: "warn", message });
        return;
      }
      restart = planRestart(restart, performance.now() - startedMs);
      const { exits, pauseMs, isCrashLoop } = restart;
      // Workers that serve hold grants that may outlast the trouble, so they are never given up for one that cannot.
      if (isCrashLoop && !this.#isServing()) {
        const summary = `The server is not serving, and a worker has ended ${exits} times in a row. ${message}`;
        return this.#fail(new GraupelError(error?.code ?? "INTERNAL", summary));
      }
      const level = isCrashLoop || worker.child.process.killed ? "alarm" : "warn";
      this.#emit({ ...exited, level, message: `${message} It is replaced in ${showDuration(pauseMs)}.` });
      await sleep(systemRuntime, pauseMs, signal).catch(() => {});
    }
  }

  #checkWorkers(): void {
    const someHangs = [...this.#workers].some(({ listening, watchdog }) => listening && watchdog.suspects);
    for (const { watchdog } of this.#workers) watchdog.check(someHangs);
  }

  #fork(number: number): WorkerState {
    const child = forkChild("worker", {
      assignment: () => {
        worker.watchdog.loaded();
        // `node:cluster` drops what is sent to a worker that is still loading.
        if (this.#stop.signal.aborted) this.#tellToStop(child);
        return { secrets: this.#secrets, workers: this.#count, listensWhileStarting: !this.#isServing() };
      },
      log: (event) => {
        if (event.type === "listening") this.#onListening(worker, event);
        else if (event.type !== "draining" && event.type !== "closed") this.#emit({ ...event, worker: number });
      },
      started: () => {
        worker.startedMs = performance.now();
        this.#unstarted.delete(number);
        const { pid } = child.process;
        const message = `Worker ${number} is serving, as process ${pid}.`;
        this.#emit({ type: "worker-started", level: "info", message, worker: number, pid });
      },
      failed: (error) => {
        worker.failure = error;
        if (this.#unstarted.has(number)) this.#fail(reviveError(error));
      },
      scrape: () => this.#totals.scrape(),
      mayStartScope: this.#settings.mayStartScope,
    } satisfies PrimaryCalls);
    const worker: WorkerState = { number, child, watchdog: new Watchdog(child) };
    return worker;
  }

  #tellToStop({ channel }: Child): void {
    void channel.tell("stop", { drain: this.#failure === undefined });
  }

  #onListening(worker: WorkerState, event: ServerEvent): void {
    worker.listening = true;
    this.#totals.add(worker.number, () => worker.child.channel.call("metrics"));
    if (this.#announced || [...this.#workers].filter((each) => each.listening).length < this.#count) return;
    this.#announced = true;
    this.#emit(event);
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
