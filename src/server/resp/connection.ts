import type { Socket } from "node:net";
import { MAX_RESP_PIPELINE } from "../limits.ts";
import type { Service } from "../service.ts";
import { execute, fail, type PendingReply, type Session } from "./commands.ts";
import { Parser } from "./parser.ts";

/** A place in the order of replies. */
interface Slot {
  text: string | undefined;
  readonly weight: number;
  readonly startMs: number;
}

/** A turn ends once it has this much to write. */
const TURN_BYTES = 65_536;

/**
 * Answers one connection's commands in order, a bounded turn at a time. It reads only while it can answer, so a caller
 * that floods it, or never reads, fills the kernel's buffers and not our memory.
 */
export class Connection {
  readonly #socket: Socket;
  readonly #service: Service;
  readonly #session: Session;
  readonly #parser = new Parser();
  /** Replies that are not ready, and those behind them. */
  readonly #slots: Slot[] = [];
  #weight = 0;
  /** Whether whole commands may be left in the parser. The socket is paused for as long. */
  #behind = false;
  #turnPending = false;
  #inputEnded = false;
  /** When it last got anywhere. Bytes of half a command, and commands before the token, do not count. */
  #progressMs = performance.now();

  constructor(socket: Socket, service: Service) {
    this.#socket = socket;
    this.#service = service;
    this.#session = { service, authenticated: service.settings.isToken === undefined, version: 2, quitting: false };
    socket.on("data", (chunk: Buffer) => this.#receive(chunk.toString("latin1")));
    socket.on("drain", () => this.#takeTurnSoon());
    socket.on("error", () => socket.destroy());
    socket.on("end", () => {
      this.#inputEnded = true;
      this.#takeTurnSoon();
    });
  }

  /** Closes it if it has been idle, or stuck, for longer than it may. */
  sweep(nowMs: number): void {
    const { idleMs, stallMs } = this.#service.settings;
    const { authenticated, quitting } = this.#session;
    const stuck = this.#parser.unreadBytes > 0 || this.#socket.writableLength > 0 || !authenticated || quitting;
    if (this.#slots.length === 0 && nowMs - this.#progressMs > (stuck ? stallMs : idleMs)) this.#socket.destroy();
  }

  closeIfIdle(): void {
    if (this.#slots.length === 0 && this.#parser.unreadBytes === 0) this.#socket.destroySoon();
  }

  #receive(text: string): void {
    if (this.#session.quitting) return;
    const nowMs = performance.now();
    // The time for half a command runs from its first byte, however long the connection was idle before.
    if (this.#parser.unreadBytes === 0 && this.#session.authenticated) this.#progressMs = nowMs;
    this.#parser.push(text);
    this.#takeTurn(nowMs);
  }

  #takeTurnSoon(): void {
    if (this.#turnPending) return;
    this.#turnPending = true;
    setImmediate(() => {
      this.#turnPending = false;
      if (this.#socket.writable) this.#takeTurn(performance.now());
    });
  }

  #takeTurn(startMs: number): void {
    const socket = this.#socket;
    const session = this.#session;
    let output = this.#slots.length === 0 ? "" : this.#takeReady();
    let commands = 0;
    let behind = true;
    const blocked = socket.writableNeedDrain;
    for (; !blocked && commands < MAX_RESP_PIPELINE && output.length < TURN_BYTES; commands++) {
      if (this.#weight >= MAX_RESP_PIPELINE) break;
      const reply = session.quitting ? undefined : this.#answerNext();
      if (reply === undefined) {
        behind = false;
        break;
      }
      if (typeof reply === "string" && this.#slots.length === 0) output += reply;
      else this.#enqueue(reply, startMs);
    }

    if (output !== "") {
      socket.write(output, "latin1");
      if (commands > 0) this.#service.metrics.answered("resp", startMs);
      if (session.authenticated) this.#progressMs = startMs;
    }
    if (behind !== this.#behind) socket[behind ? "pause" : "resume"]();
    this.#behind = behind;
    if (behind) {
      if (!socket.writableNeedDrain && this.#weight < MAX_RESP_PIPELINE) this.#takeTurnSoon();
    } else if ((session.quitting || this.#inputEnded) && this.#slots.length === 0) {
      socket.end();
    }
  }

  /** `undefined` when no whole command is left. */
  #answerNext(): string | PendingReply | undefined {
    try {
      const words = this.#parser.next();
      if (words === undefined || words.length === 0) return words && "";
      this.#service.metrics.requests.resp++;
      return execute(this.#session, words);
    } catch (error) {
      this.#session.quitting = true;
      return fail(this.#session, error);
    }
  }

  #enqueue(reply: string | PendingReply, startMs: number): void {
    const ready = typeof reply === "string";
    // A ready reply weighs what its IDs would, so that batches behind a slow command stay bounded too.
    const weight = ready ? 1 + Math.floor(reply.length / 32) : reply.weight;
    const slot = { text: ready ? reply : undefined, weight, startMs };
    this.#slots.push(slot);
    this.#weight += weight;
    if (ready) return;
    void reply.reply.then((text) => {
      slot.text = text;
      this.#takeTurnSoon();
    });
  }

  #takeReady(): string {
    const waiting = this.#slots.findIndex((slot) => slot.text === undefined);
    const ready = this.#slots.splice(0, waiting < 0 ? this.#slots.length : waiting);
    if (ready[0] !== undefined) this.#service.metrics.answered("resp", ready[0].startMs);
    for (const slot of ready) this.#weight -= slot.weight;
    return ready.map((slot) => slot.text).join("");
  }
}
