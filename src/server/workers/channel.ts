// Calls between the primary and one of its children. `node:cluster` carries messages, and has no replies.
import type { Worker } from "node:cluster";
import { asGraupelError, type ErrorJson, GraupelError } from "../../core/errors.ts";

type Calls<T> = { [Name in keyof T]: (...args: never[]) => unknown };

type Message =
  | { readonly name: string; readonly args: unknown[]; readonly id?: number }
  | { readonly replyTo: number; readonly value?: unknown; readonly error?: ErrorJson };

export function reviveError({ code, message, retryAfterMs }: ErrorJson): GraupelError {
  return new GraupelError(code, message, { retryAfterMs });
}

function disconnected(): GraupelError {
  return new GraupelError("SERVER_UNAVAILABLE", "A process of this server has ended. Ask again.");
}

/** Answers the other side's calls from `local`, and makes calls to its `Remote`. Both travel as JSON, in order. */
export class Channel<Remote extends Calls<Remote>> {
  /** Messages that the operating system has yet to take, because the other side is not reading. */
  unsent = 0;
  readonly #peer: Worker;
  readonly #pending = new Map<number, { resolve(value: unknown): void; reject(error: GraupelError): void }>();
  #calls = 0;

  constructor(peer: Worker, local: object) {
    this.#peer = peer;
    peer.on("message", (message: Message) => void this.#receive(message, local));
    // A message to a process that has just ended fails, and `disconnect` follows.
    peer.on("error", () => {});
    peer.on("disconnect", () => {
      for (const { reject } of this.#pending.values()) reject(disconnected());
      this.#pending.clear();
    });
  }

  /** @throws What the other side threw, or `SERVER_UNAVAILABLE` if it ends first. */
  call<Name extends keyof Remote & string>(
    name: Name,
    ...args: Parameters<Remote[Name]>
  ): Promise<Awaited<ReturnType<Remote[Name]>>> {
    return new Promise((resolve, reject) => {
      if (!this.#peer.isConnected()) return reject(disconnected());
      const id = ++this.#calls;
      this.#pending.set(id, { resolve, reject });
      void this.#send({ name, args, id });
    });
  }

  /** A call that wants no answer. It resolves once it has left this process, or never can. */
  tell<Name extends keyof Remote & string>(name: Name, ...args: Parameters<Remote[Name]>): Promise<void> {
    return this.#send({ name, args });
  }

  async #send(message: Message): Promise<void> {
    if (!this.#peer.isConnected()) return;
    this.unsent++;
    await new Promise((sent) => this.#peer.send(message, sent));
    this.unsent--;
  }

  async #receive(message: Message, local: object): Promise<void> {
    if ("replyTo" in message) {
      const caller = this.#pending.get(message.replyTo);
      this.#pending.delete(message.replyTo);
      return message.error ? caller?.reject(reviveError(message.error)) : caller?.resolve(message.value);
    }
    const { name, args, id } = message;
    // Node's own tools, such as --watch, send messages too.
    const handler = (local as Record<string, ((...args: unknown[]) => unknown) | undefined>)[name];
    try {
      const value = await handler?.(...args);
      if (id !== undefined) await this.#send({ replyTo: id, value });
    } catch (thrown) {
      if (id !== undefined) await this.#send({ replyTo: id, error: asGraupelError(thrown).toJSON() });
    }
  }
}
