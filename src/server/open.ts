import { hostname } from "node:os";
import { checkSignal } from "../core/check.ts";
import type { ErrorCode, GraupelError } from "../core/errors.ts";
import { systemRuntime } from "../core/runtime.ts";
import { sleep } from "../core/wait.ts";
import { openGeneratorOn } from "../snowflake/open.ts";
import type { Store } from "../stores/contract.ts";
import { openStore } from "../stores/open.ts";
import { useStore } from "../stores/use.ts";
import type { IdServer, ServerEvent, ServerOptions } from "./api.ts";
import { httpFrontend } from "./http/frontend.ts";
import { MAX_WAIT_MS } from "./limits.ts";
import { type Frontend, type Listener, listen } from "./listener.ts";
import { CLOSED, DRAINING, listeningFirst } from "./log.ts";
import { Metrics } from "./metrics.ts";
import { respFrontend } from "./resp/frontend.ts";
import { promptRuntime } from "./runtime.ts";
import { Service } from "./service.ts";
import { type Endpoint, resolveSettings, type ServerSettings } from "./settings.ts";

/** With `waitForStore`, it listens after this long even if the store has yet to answer. */
const LISTEN_WITHIN_MS = 1000;
const MAX_ROLLBACK_WAIT_MS = 60_000;

/**
 * Leases a node and serves its IDs over HTTP and, if asked, the Redis protocol. It resolves once it can, and keeps the
 * process alive until it is closed. It installs no signal handler, and without `onEvent` logs only alarms, to stderr.
 *
 * With `waitForStore` it listens while it waits: `/healthz` passes, and `/readyz` and every request for IDs fail.
 * @throws `LISTEN_FAILED`, `INVALID_ARGUMENT`, and what `openGenerator` and `openSequence` throw. It then holds no node.
 */
export async function openServer(options: ServerOptions): Promise<IdServer> {
  const settings = resolveSettings(options);
  const server = await Server.create({ ...settings, emit: listeningFirst(settings.emit) });
  const addresses = await server.start(settings.generator.waitForStore === true);
  let closing: Promise<void> | undefined;
  const close = () => (closing ??= server.drain());
  return { ...addresses, close, [Symbol.asyncDispose]: close };
}

/** The life of a server, whether it has a process to itself or is one of several workers. */
export class Server {
  readonly service: Service;
  readonly #store: Store;
  readonly #releaseStore: () => Promise<void>;
  readonly #listeners: Listener[] = [];
  readonly #stop = new AbortController();
  #opening: Promise<void> | undefined;
  #closing: Promise<void> | undefined;

  static async create(settings: ServerSettings): Promise<Server> {
    const { store, release } = await useStore(settings.generator.store, openStore);
    return new Server(settings, store, release);
  }

  private constructor(settings: ServerSettings, store: Store, releaseStore: () => Promise<void>) {
    const metrics = new Metrics();
    const emit = (event: ServerEvent) => {
      metrics.logged(event);
      settings.emit(event);
    };
    this.service = new Service({ ...settings, emit }, metrics, store);
    this.#store = store;
    this.#releaseStore = releaseStore;
  }

  /** Resolves once it listens and can mint. If it throws, the server is closed. */
  async start(listensWhileStarting: boolean): Promise<Pick<IdServer, "url" | "respUrl">> {
    const { service } = this;
    const { http, resp, emit } = service.settings;
    const delayed = new Promise<void>((onDelay) => {
      systemRuntime.setTimer(LISTEN_WITHIN_MS, onDelay, true);
      this.#opening = this.#open(onDelay);
    });
    try {
      await (listensWhileStarting ? Promise.race([this.#opening, delayed]) : this.#opening);
      const url = await this.#listen(httpFrontend(service, http), http);
      const respUrl = resp && (await this.#listen(respFrontend(service, resp), resp));
      const message = `Listening on ${respUrl ? `${url} and ${respUrl}` : url}`;
      emit({ type: "listening", level: "info", message, url, respUrl, node: service.status()?.node ?? -1 });
      await this.#opening;
      return { url, respUrl };
    } catch (error) {
      await this.close();
      throw error;
    }
  }

  /** Serves on, not ready, for `drainMs` or until `cutShort` fires, and then closes. */
  async drain(cutShort?: AbortSignal): Promise<void> {
    const { drainMs, emit } = this.service.settings;
    this.service.draining = true;
    emit(DRAINING);
    await sleep(systemRuntime, drainMs, cutShort).catch(() => {});
    await this.close();
    emit(CLOSED);
  }

  /** Stops listening, answers the calls under way, and hands back the node. */
  close(): Promise<void> {
    this.#stop.abort();
    this.#closing ??= Promise.allSettled([this.#opening, ...this.#listeners.map((listener) => listener.close())])
      .then(() => this.service.close())
      .then(this.#releaseStore);
    return this.#closing;
  }

  /** Opens the generator and the sequences. It calls `onDelay` whenever a try has failed. */
  async #open(onDelay: () => void): Promise<void> {
    const { generator: options, emit } = this.service.settings;
    const signal = AbortSignal.any([this.#stop.signal, checkSignal(options.signal) ?? []].flat());
    let reported: ErrorCode | undefined;
    const onRetry = (error: GraupelError) => {
      onDelay();
      if (error.code === reported) return;
      reported = error.code;
      emit({ type: "starting", level: "warn", message: `Not ready yet. ${error.message}`, error: error.toJSON() });
    };
    const platform = { runtime: systemRuntime, openStore, onRetry, callTimeoutMs: MAX_WAIT_MS, outlastsBars: true };
    const owner = { host: hostname(), pid: process.pid };
    const generator = await openGeneratorOn(
      { ...platform, runtime: promptRuntime, owner, maxRollbackWaitMs: MAX_ROLLBACK_WAIT_MS },
      { ...options, store: this.#store, signal, onEvent: emit },
    );
    await this.service.start(generator, platform, signal);
  }

  async #listen(frontend: Frontend, endpoint: Endpoint): Promise<string> {
    const listener = await listen(frontend, endpoint, this.service);
    this.#listeners.push(listener);
    return listener.url;
  }
}
