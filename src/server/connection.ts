import type { Socket } from "node:net";
import type { GraupelError } from "../core/errors.ts";
import type { Protocol } from "./api.ts";
import { MAX_SMALL_COUNT } from "./limits.ts";
import type { Service } from "./service.ts";
import { endGently } from "./sockets.ts";

/** Who asks for IDs, as a route or a command sees it. */
export interface Caller {
  /** Runs `make` for a reply of `count` IDs, when that is due. It rejects with `OVERLOADED` if there is no room. */
  schedule<T>(count: number, make: () => T | Promise<T>): T | Promise<T>;
}

/** Who is expected to act next: the server, a caller that has begun a request, or one that has not. */
export type ConnectionState = "answering" | "receiving" | "idle";

/** The most that is taken from a socket at a time. */
const READ_BYTES = 2048;

/**
 * A connection of either protocol. It reads only in its turn, and has none until its replies have left the process.
 * So a caller that floods it, or never reads, fills the kernel's buffers and not our memory.
 */
export abstract class Connection implements Caller {
  protected readonly socket: Socket;
  protected readonly service: Service;
  readonly #protocol: Protocol;
  /** The socket is given each of these when the one before has left the process. */
  readonly #unsent: string[] = [];
  #ending = false;
  #missedTurn = false;
  /** When the first bytes came that have had no turn yet. */
  #receivedMs: number | undefined;
  #progressMs = performance.now();
  /** Whether it has ever sent a request behind one for a batch. */
  #pipelines = false;

  constructor(protocol: Protocol, socket: Socket, service: Service) {
    this.#protocol = protocol;
    this.socket = socket;
    this.service = service;
    socket.on("readable", () => {
      this.#receivedMs ??= performance.now();
      service.scheduler.offerTurn(this.#turn);
      if (socket.readableLength > READ_BYTES) this.#account();
    });
    socket.on("end", () => this.queueTurn());
    socket.on("error", () => socket.destroy());
    socket.on("close", () => this.#account());
  }

  /** Answers a bounded share of what has come, and queues another turn if it can go on. It never throws. */
  protected abstract takeTurn(receivedMs: number): void;

  protected abstract get state(): ConnectionState;

  /** Until then nothing counts as progress, so the time to log in runs from the connection's start. */
  protected abstract get loggedIn(): boolean;

  /** Called again and again during shutdown. The connection ends once what it has received is answered. */
  abstract close(): void;

  schedule<T>(count: number, make: () => T | Promise<T>): T | Promise<T> {
    if (count <= MAX_SMALL_COUNT) return make();
    this.#pipelines ||= this.unreadBytes > 0;
    return this.service.scheduler.queueBatch(count, this.#pipelines, make);
  }

  write(text: string): void {
    if (text === "" || !this.writable) return;
    this.#unsent.push(text);
    this.#flush();
  }

  /** Ends the stream after all that was written. */
  end(): void {
    this.#ending = true;
    this.#flush();
  }

  /** Closes it if it has been idle, or stalled, for longer than it may. */
  sweep(nowMs: number): void {
    const { idleMs, stallMs } = this.service.settings;
    const quietMs = nowMs - this.#progressMs;
    if (this.#backedUp) {
      if (quietMs > stallMs) this.socket.destroy();
    } else if (this.state === "receiving" && quietMs > stallMs) this.timeOut();
    else if (this.state === "idle" && quietMs > (this.loggedIn ? idleMs : stallMs)) this.socket.destroy();
  }

  cut(reason: GraupelError): void {
    this.service.failure(this.#protocol, reason);
    this.socket.destroy();
  }

  /** The caller took too long over a request. */
  protected timeOut(): void {
    this.socket.destroy();
  }

  /** Starts the time limits again. */
  protected noteProgress(): void {
    if (this.loggedIn) this.#progressMs = performance.now();
  }

  protected get writable(): boolean {
    return !this.#ending && !this.socket.destroyed;
  }

  protected get unreadBytes(): number {
    return this.socket.readableLength;
  }

  protected get bufferedBytes(): number {
    return this.#unsent.reduce((sum, text) => sum + text.length, this.unreadBytes + this.socket.writableLength);
  }

  protected read(): Buffer | null {
    return this.socket.read(this.socket.readableLength > READ_BYTES ? READ_BYTES : undefined);
  }

  protected queueTurn(): void {
    this.service.scheduler.queueTurn(this.#turn);
  }

  get #backedUp(): boolean {
    return this.#unsent.length > 0 || this.socket.writableLength > 0;
  }

  readonly #turn = (): void => {
    this.#missedTurn = this.#backedUp;
    if (this.writable && !this.#missedTurn) {
      this.takeTurn(this.#receivedMs ?? performance.now());
      this.#receivedMs = undefined;
    }
    // Closing a socket with bytes unread would reset it, so those behind the last reply are thrown away.
    if (!this.writable) this.socket.read();
    this.#account();
  };

  readonly #flush = (): void => {
    const { socket } = this;
    while (this.#unsent.length > 0 && socket.writable && socket.writableLength === 0) {
      socket.write(this.#unsent.shift() as string, this.#protocol === "http" ? "utf8" : "latin1", this.#flush);
      this.noteProgress();
    }
    if (!this.#backedUp && this.#missedTurn) this.queueTurn();
    if (!this.#backedUp && this.#ending && socket.writable) endGently(socket);
    this.#account();
  };

  #account(): void {
    this.service.budget.hold(this, this.socket.destroyed ? 0 : this.bufferedBytes);
  }
}
