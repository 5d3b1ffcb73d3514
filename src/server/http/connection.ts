import type { IncomingMessage, Server, ServerResponse } from "node:http";
import type { Socket } from "node:net";
import { Duplex } from "node:stream";
import { GraupelError } from "../../core/errors.ts";
import { showDuration } from "../../core/show.ts";
import { Connection, type ConnectionState } from "../connection.ts";
import type { Service } from "../service.ts";
import { problem, serialize } from "./replies.ts";

/** An empty line ends a request's head, and a chunked body. The line before it may have ended in an earlier piece. */
const EMPTY_LINE = /^\r?\n|\n\r?\n/;
const CR = 13;

/** What Node's HTTP server is given in place of a socket. A write never waits, since the connection does the waiting. */
export class ParserStream extends Duplex {
  readonly connection: HttpConnection;

  constructor(connection: HttpConnection, socket: Socket) {
    super({
      decodeStrings: false,
      autoDestroy: false,
      read() {},
      write(text: string, _encoding, done) {
        connection.write(text);
        done();
      },
      final(done) {
        connection.end();
        done();
      },
    });
    this.connection = connection;
    this.on("close", () => socket.destroy());
    socket.on("close", () => this.destroy());
  }

  /** Deno's server calls this on any stream. The connection keeps the time limits. */
  setTimeout(): void {}
}

/**
 * Gives Node's HTTP server one request at a time. On the socket itself, that server would make objects for all the
 * requests that it can read, thousands for each connection, and would drop a caller that has closed its own side.
 */
export class HttpConnection extends Connection {
  readonly #stream: ParserStream;
  /** The latest request, from the end of its head until the first byte of the next. */
  #request: IncomingMessage | undefined;
  #answered = false;
  /** What is still to come of a body that has said its length. */
  #bodyBytes = 0;
  /** During shutdown, how many bytes the socket had read when the first reply was due. */
  #lastByte: number | undefined;
  /** When the latest request was read. */
  receivedMs = 0;
  /** Set once a request has shown a token, or has needed none for any path. */
  loggedIn = false;

  constructor(socket: Socket, service: Service, parser: Server) {
    super("http", socket, service);
    this.#stream = new ParserStream(this, socket);
    parser.emit("connection", this.#stream);
    this.#stream.on("resume", () => this.queueTurn());
  }

  /** Takes note of a request whose head the parser has read. */
  begin(request: IncomingMessage, response: ServerResponse): this {
    this.#request = request;
    this.#answered = false;
    this.#bodyBytes = Number(request.headers["content-length"] ?? 0);
    response.on("finish", () => {
      this.#answered = true;
      if (this.unreadBytes > 0 || this.socket.readableEnded) this.queueTurn();
    });
    return this;
  }

  /** Whether this reply should end the connection: it answers the last of what was received before shutdown. */
  isLastReply(): boolean {
    if (!this.service.draining) return false;
    this.#lastByte ??= this.socket.bytesRead;
    return this.socket.bytesRead - this.unreadBytes >= this.#lastByte;
  }

  close(): void {
    if (this.state === "idle" && this.bufferedBytes === 0) this.socket.destroy();
  }

  protected get state(): ConnectionState {
    if (!this.#request?.complete) return "receiving";
    return this.#answered ? "idle" : "answering";
  }

  protected override timeOut(): void {
    if (!this.writable) return;
    const message = `A request must arrive in full within ${showDuration(this.service.settings.stallMs)}.`;
    this.write(serialize(problem(this.service.failure("http", new GraupelError("LIMIT_EXCEEDED", message)), 408)));
    this.end();
  }

  protected takeTurn(receivedMs: number): void {
    if (this.state === "answering" || this.#stream.isPaused()) return;
    const piece = this.#readPiece();
    if (piece === null) {
      if (this.socket.readableEnded) this.#stream.push(null);
      return;
    }
    // Some callers send a needless empty line behind a body, which begins no request.
    if (this.state === "idle" && piece[0] !== CR) {
      this.#request = undefined;
      this.noteProgress();
    }
    if (this.#request === undefined) this.receivedMs = receivedMs;
    this.#stream.push(piece);
    if (this.unreadBytes > 0) this.queueTurn();
  }

  /** The next bytes, up to the first place where a request could end. */
  #readPiece(): Buffer | null {
    const bytes = this.read();
    if (bytes === null) return null;
    let length = Math.min(this.#bodyBytes, bytes.length);
    this.#bodyBytes -= length;
    if (length === 0) {
      const found = EMPTY_LINE.exec(bytes.toString("latin1"));
      length = found === null ? bytes.length : found.index + found[0].length;
    }
    if (length === bytes.length) return bytes;
    this.socket.unshift(bytes.subarray(length));
    return bytes.subarray(0, length);
  }
}
