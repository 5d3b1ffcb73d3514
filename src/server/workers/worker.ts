// One worker: a server on the primary's sockets, which logs through the primary and ends with it.
import { once } from "node:events";
import { asGraupelError, GraupelError } from "../../core/errors.ts";
import { systemRuntime } from "../../core/runtime.ts";
import { withDeadline } from "../../core/wait.ts";
import { chosenNodes } from "../../layout/node-choice.ts";
import { resolveLayout } from "../../layout/presets.ts";
import type { ServerEvent, ServerOptions } from "../api.ts";
import { MAX_WAIT_MS } from "../limits.ts";
import { startServer } from "../open.ts";
import { Service } from "../service.ts";
import { resolveSettings, type ServerSettings } from "../settings.ts";
import { Channel } from "./channel.ts";
import { INHERITED_FDS, type PrimaryCalls, type WorkerCalls } from "./protocol.ts";

/** Past this, `request` events are dropped, as they are when the log's reader is stuck. */
const MAX_UNSENT_MESSAGES = 10_000;
/** How long a store's driver, or a claim that is being handed back, may keep a finished worker alive. */
const EXIT_WITHIN_MS = 2000;

/** Serves until the primary says stop, the primary dies, or `signal` fires. Returns the exit status. */
export async function runWorker(options: ServerOptions, signal: AbortSignal): Promise<number> {
  const worker = new Worker(signal);
  const status = await worker.serve(options);
  if (process.connected) process.disconnect();
  setTimeout(() => process.exit(status), EXIT_WITHIN_MS).unref();
  return status;
}

class Worker {
  readonly #stop = new AbortController();
  readonly #skipDrain = new AbortController();
  readonly #primary: Channel<PrimaryCalls>;
  #scrapeOwn = async () => "";

  constructor(signal: AbortSignal) {
    const stop: WorkerCalls["stop"] = ({ drain }) => {
      if (!drain) this.#skipDrain.abort();
      this.#stop.abort();
    };
    this.#primary = new Channel(process, { stop, scrape: () => this.#scrapeOwn() } satisfies WorkerCalls);
    // An orphan does not drain, since the server that takes its primary's place needs the port.
    process.once("disconnect", () => stop({ drain: false }));
    signal.addEventListener("abort", () => stop({ drain: true }));
    if (signal.aborted) stop({ drain: true });
  }

  async serve(options: ServerOptions): Promise<number> {
    const { signal } = this.#stop;
    try {
      const { secrets, workers, listensWhileStarting } = await this.#primary.call("assignment");
      const server = await startServer(this.#settings({ ...options, ...secrets, signal }), {
        listensWhileStarting,
        cutDrainShort: this.#skipDrain.signal,
        Service: this.#serviceAmong(workers),
      });
      await this.#primary.tell("started");
      if (!signal.aborted) await once(signal, "abort");
      await server.close();
      return 0;
    } catch (thrown) {
      if (signal.aborted) return 0;
      await this.#primary.tell("failed", asGraupelError(thrown).toJSON());
      return 1;
    }
  }

  #settings(options: ServerOptions): ServerSettings {
    const { http, resp, ...settings } = resolveSettings(options);
    return {
      ...settings,
      http: { ...http, fd: INHERITED_FDS.http },
      resp: resp && { ...resp, fd: INHERITED_FDS.resp },
      emit: (event) => this.#log(event),
      mayStartScope: (key) => inTime(this.#primary.call("mayStartScope", key)),
    };
  }

  #log(event: ServerEvent): void {
    if (event.type !== "request" || this.#primary.unsent < MAX_UNSENT_MESSAGES) void this.#primary.tell("log", event);
  }

  #serviceAmong(workers: number): typeof Service {
    const worker = this;
    return class extends Service {
      constructor(...args: ConstructorParameters<typeof Service>) {
        super(...args);
        worker.#scrapeOwn = () => super.scrape();
      }

      override async start(...args: Parameters<Service["start"]>): Promise<void> {
        await super.start(...args);
        // Only now, since the layout may be the store's.
        const { size } = chosenNodes(resolveLayout(this.layout), this.settings.generator.node);
        if (size >= workers) return;
        const message = `Each of ${workers} workers needs a node of its own, and --node and the layout leave ${size}.`;
        throw new GraupelError("INVALID_ARGUMENT", message);
      }

      override scrape(): Promise<string> {
        return inTime(worker.#primary.call("scrape"));
      }
    };
  }
}

function inTime<T>(answer: Promise<T>): Promise<T> {
  const timedOut = () => new GraupelError("SERVER_UNAVAILABLE", "This server's primary process does not answer.");
  return withDeadline(systemRuntime, { timeoutMs: MAX_WAIT_MS, timedOut }, () => answer);
}
