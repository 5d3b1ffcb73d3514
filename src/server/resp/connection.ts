import type { Socket } from "node:net";
import type { Caller } from "../budget.ts";
import { MAX_RESP_PIPELINE, REQUEST_BYTES } from "../limits.ts";
import type { Listing } from "../listing.ts";
import type { Runnable } from "../scheduler.ts";
import type { Service } from "../service.ts";
import { endGently } from "../sockets.ts";
import { execute, fail, type PendingReply, type Session } from "./commands.ts";
import { Parser } from "./parser.ts";

/** A place in the order of replies. */
interface Slot {
  reply: string | Listing | undefined;
  readonly weight: number;
  readonly startMs: number;
}

/** A turn ends once it has this much to write, and reading stops while this much is waiting for a turn. */
const TURN_BYTES = 16_384;

/**
 * Answers one connection's commands in order, a bounded turn at a time. It reads only while it can answer, so a caller
 * that floods it, or never reads, fills the kernel's buffers and not our memory.
 */
export class Connection implements Caller, Runnable {
  readonly #socket: Socket;
  readonly #service: Service;
  readonly #session: Session;
  readonly #parser = new Parser();
  /** Replies that are not ready, and those behind them. */
  readonly #slots: Slot[] = [];
  #weight = 0;
  /** The first slot's reply, while it is written in pieces. */
  #listing: Listing | undefined;
  /** Whether whole commands may be left in the parser. The socket is paused for as long. */
  #behind = false;
  /** Set once no more input is taken. The commands that were received are still answered. */
  #inputEnded = false;
  /** When the first bytes came that have had no turn yet. */
  #receivedMs: number | undefined;
  /** When it last got anywhere. Bytes of half a command, and commands before the token, do not count. */
  #progressMs = performance.now();

  constructor(socket: Socket, service: Service) {
    this.#socket = socket;
    this.#service = service;
    const authenticated = service.settings.isToken === undefined;
    this.#session = { service, caller: this, authenticated, version: 2, quitting: false };
    socket.on("data", (chunk: Buffer) => this.#receive(chunk.toString("latin1")));
    socket.on("drain", () => this.#service.scheduler.queue(this));
    socket.on("error", () => socket.destroy());
    socket.on("end", () => this.close());
    socket.on("close", () => this.#account());
  }

  get pipelining(): boolean {
    return this.#parser.unreadBytes > 0;
  }

  cut(reason: unknown): void {
    this.#service.cut("resp", this.#socket, reason);
  }

  /** Closes it if it has been idle, or stuck, for longer than it may. */
  sweep(nowMs: number): void {
    const { idleMs, stallMs } = this.#service.settings;
    const { authenticated, quitting } = this.#session;
    const stuck = this.#parser.unreadBytes > 0 || this.#socket.writableLength > 0 || !authenticated || quitting;
    const awaitsUs = this.#slots.length > 0 && this.#socket.writableLength === 0;
    if (!awaitsUs && nowMs - this.#progressMs > (stuck ? stallMs : idleMs)) this.#socket.destroy();
  }

  /** Answers the commands that it has received, and ends the stream. It runs no command that it does not answer. */
  close(): void {
    this.#inputEnded = true;
    this.#service.scheduler.queue(this);
  }

  #receive(text: string): void {
    if (this.#session.quitting || this.#inputEnded) return;
    const nowMs = performance.now();
    // The time for half a command runs from its first byte, however long the connection was idle before.
    if (this.#parser.unreadBytes === 0 && this.#session.authenticated) this.#progressMs = nowMs;
    this.#parser.push(text);
    if (this.#parser.unreadBytes > TURN_BYTES) this.#setBehind(true);
    this.#receivedMs ??= nowMs;
    this.#service.scheduler.queueOrServe(this);
    if (this.#parser.unreadBytes > REQUEST_BYTES) this.#account();
  }

  takeTurn(): void {
    const socket = this.#socket;
    if (!socket.writable) return;
    const startMs = this.#receivedMs ?? performance.now();
    this.#receivedMs = undefined;
    const session = this.#session;
    let output = this.#slots.length === 0 ? "" : this.#takeReady();
    let commands = 0;
    let behind = true;
    const blocked = socket.writableNeedDrain;
    for (; !blocked && commands < MAX_RESP_PIPELINE && output.length < TURN_BYTES; commands++) {
      if (this.#isFull()) break;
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
    this.#setBehind(behind);
    if (behind) {
      if (!socket.writableNeedDrain && !this.#isFull()) this.#service.scheduler.queue(this);
    } else if ((session.quitting || this.#inputEnded) && this.#slots.length === 0) {
      endGently(socket);
    }
    this.#account();
  }

  /** Whether it must wait for a reply before it starts another command. */
  #isFull(): boolean {
    return this.#slots.length > 0 && (this.#weight >= MAX_RESP_PIPELINE || this.#service.budget.tight);
  }

  #setBehind(behind: boolean): void {
    if (behind !== this.#behind) this.#socket[behind ? "pause" : "resume"]();
    this.#behind = behind;
  }

  #account(): void {
    const socket = this.#socket;
    const input = this.#parser.unreadBytes + socket.readableLength + this.#slots.length * REQUEST_BYTES;
    this.#service.budget.hold(
      this,
      socket.destroyed ? 0 : input + (this.#listing?.heldBytes ?? 0) + socket.writableLength,
    );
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
    const slot: Slot = { reply: ready ? reply : undefined, weight, startMs };
    this.#slots.push(slot);
    this.#weight += weight;
    if (ready) return;
    void reply.reply.then((settled) => {
      slot.reply = settled;
      this.#service.scheduler.queue(this);
    });
  }

  #takeReady(): string {
    const waiting = this.#slots.findIndex((slot) => typeof slot.reply !== "string");
    const ready = this.#slots.splice(0, waiting < 0 ? this.#slots.length : waiting);
    if (ready[0] !== undefined) this.#service.metrics.answered("resp", ready[0].startMs);
    for (const slot of ready) this.#weight -= slot.weight;
    const [next] = this.#slots;
    if (typeof next?.reply === "object") this.#stream(next, next.reply);
    return ready.map((slot) => slot.reply).join("");
  }

  /** The first piece is written after this turn's output, and the last takes the slot as any reply does. */
  #stream(slot: Slot, listing: Listing): void {
    slot.reply = undefined;
    this.#listing = listing;
    this.#service.scheduler.stream(this, listing, {
      write: (piece, done) => {
        this.#socket.write(piece, "latin1", done);
        this.#progressMs = performance.now();
        this.#account();
      },
      end: (piece) => {
        slot.reply = piece;
        this.#listing = undefined;
        this.#service.scheduler.queue(this);
      },
    });
  }
}
