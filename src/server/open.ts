import { hostname } from "node:os";
import { systemRuntime } from "../core/runtime.ts";
import { sleep } from "../core/wait.ts";
import { openGeneratorOn } from "../snowflake/open.ts";
import { openStore } from "../stores/open.ts";
import { useStore } from "../stores/use.ts";
import type { IdServer, ServerEvent, ServerOptions } from "./api.ts";
import { httpFrontend } from "./http/frontend.ts";
import { MAX_WAIT_MS } from "./limits.ts";
import { type Listener, listen } from "./listener.ts";
import { Metrics } from "./metrics.ts";
import { respFrontend } from "./resp/frontend.ts";
import { Service } from "./service.ts";
import { resolveSettings } from "./settings.ts";

/**
 * Leases a node and serves its IDs over HTTP and, if asked, the Redis protocol. It resolves once both are listening,
 * and keeps the process alive until it is closed. It logs nothing and installs no signal handler.
 * @throws `LISTEN_FAILED`, `INVALID_ARGUMENT`, and what `openGenerator` and `openSequence` throw. It then holds no node.
 */
export async function openServer(options: ServerOptions): Promise<IdServer> {
  const { emit: tell, ...resolved } = resolveSettings(options);
  const metrics = new Metrics();
  /** Kept back so that `listening` comes first: whoever asked for port 0 reads the address there. */
  let earlyEvents: ServerEvent[] | undefined = [];
  const emit = (event: ServerEvent) => {
    if (earlyEvents !== undefined) return void earlyEvents.push(event);
    metrics.logged(event);
    tell(event);
  };
  const settings = { ...resolved, emit };

  const { store, release } = await useStore(settings.generator.store, openStore);
  const listeners: Listener[] = [];
  let service: Service | undefined;
  const shutDown = async () => {
    await Promise.all(listeners.map((listener) => listener.close()));
    await Promise.all([service?.sequences.close(), service?.generator.close()]);
    await release();
  };

  try {
    const platform = {
      runtime: systemRuntime,
      openStore,
      owner: { host: hostname(), pid: process.pid },
      callTimeoutMs: MAX_WAIT_MS,
    };
    const generator = await openGeneratorOn(platform, { ...settings.generator, store, onEvent: emit });
    service = new Service(settings, metrics, generator, store);
    await service.sequences.open();
    listeners.push(await listen(httpFrontend(service, settings.http), settings.http, service));
    if (settings.resp) listeners.push(await listen(respFrontend(service, settings.resp), settings.resp, service));
  } catch (error) {
    await shutDown();
    throw error;
  }

  const [url, respUrl] = listeners.map((listener) => listener.url) as [string, string?];
  const message = `Listening on ${url}${respUrl ? ` and ${respUrl}` : ""}`;
  const keptBack = earlyEvents;
  earlyEvents = undefined;
  emit({ type: "listening", level: "info", message, url, respUrl, node: service.generator.status().node });
  keptBack.forEach(emit);

  const drain = async () => {
    service.draining = true;
    emit({ type: "draining", level: "info", message: "Shutting down: answering the calls under way." });
    await sleep(systemRuntime, settings.drainMs);
    await shutDown();
    emit({ type: "closed", level: "info", message: "Closed." });
  };
  let closing: Promise<void> | undefined;
  const close = () => (closing ??= drain());
  return { url, respUrl, close, [Symbol.asyncDispose]: close };
}
