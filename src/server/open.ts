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
import { type Listener, listen } from "./listener.ts";
import { CLOSED, DRAINING, listening, listeningFirst } from "./log.ts";
import { Metrics } from "./metrics.ts";
import { respFrontend } from "./resp/frontend.ts";
import { promptRuntime } from "./runtime.ts";
import { Service } from "./service.ts";
import { resolveSettings, type ServerSettings } from "./settings.ts";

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
  const role = { Service, listensWhileStarting: settings.generator.waitForStore === true };
  return startServer({ ...settings, emit: listeningFirst(settings.emit) }, role);
}

/** How a server that has a process to itself differs from one of several workers. */
export interface Role {
  readonly Service: typeof Service;
  readonly listensWhileStarting: boolean;
  readonly cutDrainShort?: AbortSignal;
}

export async function startServer({ emit: tell, ...resolved }: ServerSettings, role: Role): Promise<IdServer> {
  const metrics = new Metrics();
  const emit = (event: ServerEvent) => {
    metrics.logged(event);
    tell(event);
  };
  const settings = { ...resolved, emit };

  const { store, release } = await useStore(settings.generator.store, openStore);
  const service = new role.Service(settings, metrics, store);
  const listeners: Listener[] = [];
  const opening = startOpening(service, store);
  const shutDown = async () => {
    await Promise.all([opening.stop(), ...listeners.map((listener) => listener.close())]);
    await service.close();
    await release();
  };

  try {
    await (role.listensWhileStarting ? Promise.race([opening.done, opening.delayed]) : opening.done);
    listeners.push(await listen(httpFrontend(service, settings.http), settings.http, service));
    if (settings.resp) listeners.push(await listen(respFrontend(service, settings.resp), settings.resp, service));
    const urls = listeners.map((listener) => listener.url);
    emit(listening(urls, service.status()?.node ?? -1));
    await opening.done;

    const drain = async () => {
      service.draining = true;
      emit(DRAINING);
      await sleep(systemRuntime, settings.drainMs, role.cutDrainShort).catch(() => {});
      await shutDown();
      emit(CLOSED);
    };
    let closing: Promise<void> | undefined;
    const close = () => (closing ??= drain());
    return { url: urls[0] as string, respUrl: urls[1], close, [Symbol.asyncDispose]: close };
  } catch (error) {
    await shutDown();
    throw error;
  }
}

/** Opens the generator and the sequences. `delayed` resolves once that is seen to take a while. */
function startOpening(service: Service, store: Store) {
  const { generator: options, emit } = service.settings;
  const controller = new AbortController();
  const abort = () => controller.abort(options.signal?.reason);
  if (checkSignal(options.signal)?.aborted) abort();
  options.signal?.addEventListener("abort", abort);

  let onDelay = () => {};
  const delayed = new Promise<void>((resolve) => {
    onDelay = resolve;
  });
  const cancelTimer = systemRuntime.setTimer(LISTEN_WITHIN_MS, onDelay, true);
  let reported: ErrorCode | undefined;
  const onRetry = (error: GraupelError) => {
    onDelay();
    if (error.code === reported) return;
    reported = error.code;
    emit({ type: "starting", level: "warn", message: `Not ready yet. ${error.message}`, error: error.toJSON() });
  };

  const { signal } = controller;
  const platform = { runtime: systemRuntime, openStore, onRetry, callTimeoutMs: MAX_WAIT_MS, outlastsBars: true };
  const open = async () => {
    const owner = { host: hostname(), pid: process.pid };

    const generator = await openGeneratorOn(
      { ...platform, runtime: promptRuntime, owner, maxRollbackWaitMs: MAX_ROLLBACK_WAIT_MS },
      { ...options, store, signal, onEvent: emit },
    );
    await service.start(generator, platform, signal);
  };
  const done = open().finally(() => {
    cancelTimer();
    options.signal?.removeEventListener("abort", abort);
  });
  const ended = done.catch(() => {});
  const stop = () => {
    controller.abort();
    return ended;
  };
  return { done, delayed, stop };
}
