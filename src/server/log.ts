import type { ServerEvent } from "./api.ts";

export const DRAINING: ServerEvent = {
  type: "draining",
  level: "info",
  message: "Shutting down: answering the calls under way.",
};
export const CLOSED: ServerEvent = { type: "closed", level: "info", message: "Closed." };

/** Keeps events back so that `listening` comes first: whoever asked for port 0 reads the address there. */
export class ServerLog<Event = ServerEvent> {
  readonly #write: (event: Event | ServerEvent) => void;
  #keptBack: Event[] | undefined = [];

  constructor(write: (event: Event | ServerEvent) => void) {
    this.#write = write;
  }

  get isOpen(): boolean {
    return this.#keptBack === undefined;
  }

  emit(event: Event): void {
    if (this.#keptBack === undefined) this.#write(event);
    else this.#keptBack.push(event);
  }

  /** `urls` are that of HTTP, and that of the Redis protocol if it is served. */
  open(urls: readonly string[], node: number): void {
    const keptBack = this.#keptBack ?? [];
    this.#keptBack = undefined;
    const [url, respUrl] = urls as [string, string?];
    this.#write({
      type: "listening",
      level: "info",
      message: `Listening on ${urls.join(" and ")}`,
      url,
      respUrl,
      node,
    });
    for (const event of keptBack) this.#write(event);
  }
}
