import type { Socket } from "node:net";
import { Connection, type ConnectionState } from "../connection.ts";
import { COUNTERS_PER_CONNECTION, MAX_RESP_PIPELINE, REQUEST_BYTES } from "../limits.ts";
import type { Pieces } from "../listing.ts";
import type { Service } from "../service.ts";
import { execute, fail, type PendingReply, type Session } from "./commands.ts";
import { Parser } from "./parser.ts";

/** A turn starts no further command once it has this much to write. */
const TURN_BYTES = 4096;

/** Starts some commands in each turn, and has its next turn when all of them are answered. */
export class RespConnection extends Connection {
  readonly #session: Session;
  readonly #parser = new Parser();
  /** How many replies of the last turn are not written yet. */
  #owed = 0;
  /** Set once no more input is taken. The commands that were received are still answered. */
  #closing = false;

  constructor(socket: Socket, service: Service) {
    super("resp", socket, service);
    const authenticated = service.settings.isToken === undefined;
    this.#session = { service, caller: this, authenticated, version: 2, quitting: false };
  }

  /** It runs no command that it does not answer. */
  close(): void {
    if (this.#closing) return;
    while (this.#readMore());
    this.#closing = true;
    this.queueTurn();
  }

  protected get state(): ConnectionState {
    if (this.#owed > 0) return "answering";
    return this.#parser.unreadBytes > 0 ? "receiving" : "idle";
  }

  protected get loggedIn(): boolean {
    return this.#session.authenticated;
  }

  protected override get unreadBytes(): number {
    return super.unreadBytes + this.#parser.unreadBytes;
  }

  /** One command is free, or a caller that only waits for the store would be the slowest, and be cut. */
  protected override get bufferedBytes(): number {
    return super.bufferedBytes + Math.max(this.#owed - 1, 0) * REQUEST_BYTES;
  }

  protected takeTurn(receivedMs: number): void {
    if (this.#owed > 0) return;
    const replies: (string | Promise<Pieces>)[] = [];
    let bytes = 0;
    /** What the replies that are not ready wait for. */
    let awaited: Set<string | undefined> | undefined;
    while (replies.length < MAX_RESP_PIPELINE && bytes < TURN_BYTES) {
      const reply = this.#answerNext();
      if (reply === undefined) break;
      if (typeof reply === "string") {
        replies.push(reply);
        bytes += reply.length;
      } else {
        replies.push(reply.text);
        awaited = (awaited ?? new Set()).add(reply.counter);
        if (reply.exclusive || this.service.budget.tight) break;
        if (awaited.size >= COUNTERS_PER_CONNECTION && this.service.sequences.crowded) break;
      }
    }

    if (awaited !== undefined) {
      this.#owed = replies.length;
      void Promise.all(replies).then((texts) =>
        this.#reply(
          texts.flatMap((text) => (typeof text === "string" ? text : text.splice(0))),
          receivedMs,
        ),
      );
    } else if (replies.length > 0) this.#reply(replies as string[], receivedMs);
    else if (this.#inputEnded) this.end();
  }

  get #inputEnded(): boolean {
    return this.#closing || this.#session.quitting || this.socket.readableEnded;
  }

  /** `undefined` when no whole command is left. */
  #answerNext(): string | PendingReply | undefined {
    if (this.#session.quitting) return undefined;
    try {
      let words = this.#parser.next();
      while (words === undefined && this.#readMore()) words = this.#parser.next();
      if (words === undefined || words.length === 0) return words && "";
      this.service.metrics.requests.resp++;
      return execute(this.#session, words);
    } catch (error) {
      this.#session.quitting = true;
      return fail(this.#session, error);
    }
  }

  #readMore(): boolean {
    const bytes = this.#closing ? null : this.read();
    if (bytes === null) return false;
    // The time for half a command runs from its first byte, however long the connection was idle before.
    if (this.state === "idle") this.noteProgress();
    this.#parser.push(bytes.toString("latin1"));
    return true;
  }

  #reply(texts: readonly string[], receivedMs: number): void {
    this.#owed = 0;
    let piece = "";
    for (const text of texts) {
      piece += text;
      if (piece.length < TURN_BYTES) continue;
      this.write(piece);
      piece = "";
    }
    this.write(piece);
    this.service.metrics.answered("resp", receivedMs);
    if (this.unreadBytes > 0 || this.#inputEnded) this.queueTurn();
  }
}
