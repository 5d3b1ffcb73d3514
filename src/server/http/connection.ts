import type { IncomingMessage, ServerResponse } from "node:http";
import type { Socket } from "node:net";
import { GraupelError } from "../../core/errors.ts";
import type { Caller } from "../budget.ts";
import { MAX_HTTP_PIPELINE, MAX_MESSAGE_BYTES, REQUEST_BYTES } from "../limits.ts";
import type { Listing } from "../listing.ts";
import type { Runnable } from "../scheduler.ts";
import type { Service } from "../service.ts";
import { endGently } from "../sockets.ts";
import { hasBody } from "./parameters.ts";
import { problem, type Reply, serialize, writeHead } from "./replies.ts";

/** What the connections of one server share. */
export interface Site {
  readonly service: Service;
  /** It never throws or rejects. */
  answer(request: IncomingMessage, caller: Caller): Reply | Promise<Reply>;
  /** The connections whose last reply is written and has not all left the process. */
  readonly flushing: Set<Connection>;
}

interface Exchange {
  readonly response: ServerResponse;
  readonly startMs: number;
  /** Whether it came after shutdown had begun. */
  readonly late: boolean;
}

const PIPELINE_TOO_LONG = new GraupelError(
  "LIMIT_EXCEEDED",
  `At most ${MAX_HTTP_PIPELINE} requests may wait on one connection. Ask /v1/ids for a batch.`,
);

/**
 * Answers one connection's requests one at a time. The next starts only when the reply before it has left the process,
 * so a caller that never reads costs one piece of one reply, however many it asks for.
 */
export class Connection implements Caller, Runnable {
  /** Bun's server drops the connection if a pipelined request arrives before the last one has been answered in full. */
  readonly urgent: boolean = process.versions.bun !== undefined;
  readonly #socket: Socket;
  readonly #site: Site;
  readonly #service: Service;
  /** The request that is being answered. */
  #current: Exchange | undefined;
  /** Its body, while that is written in pieces. */
  #listing: Listing | undefined;
  /** How many wait behind it, and their size. */
  #waiting = 0;
  #waitingBytes = 0;
  #overflowed = false;
  /** The answer to bytes that were no request. It is the last that the connection sends. */
  #rejection: Reply | undefined;

  constructor(socket: Socket, site: Site) {
    this.#socket = socket;
    this.#site = site;
    this.#service = site.service;
    socket.on("close", () => this.#flushed());
  }

  get pipelining(): boolean {
    return this.#waiting > 0;
  }

  receive(request: IncomingMessage, response: ServerResponse): void {
    if (this.#socket.destroyed) return;
    this.#service.metrics.requests.http++;
    const exchange = { response, startMs: performance.now(), late: this.#service.draining };
    // Node gives a response the socket once those before it have been flushed.
    if (response.socket === null) this.#wait(exchange, sizeOf(request));
    else this.#start(exchange);
  }

  takeTurn(): void {
    if (!this.#socket.writable) return;
    const exchange = this.#current as Exchange;
    const reply = this.#site.answer(exchange.response.req, this);
    if (reply instanceof Promise) void reply.then((ready) => this.#reply(exchange, ready));
    else this.#reply(exchange, reply);
  }

  /** Ends the connection with this reply, after those to the whole requests that came before. */
  reject(reply: Reply): void {
    this.#rejection = reply;
    if (this.#current === undefined ? this.#waiting === 0 : !this.#current.response.req.complete) this.#end(reply);
  }

  get rejected(): boolean {
    return this.#rejection !== undefined || this.#overflowed;
  }

  cut(reason: unknown): void {
    this.#service.cut("http", this.#socket, reason);
  }

  #start(exchange: Exchange): void {
    this.#current = exchange;
    if (this.urgent) this.takeTurn();
    else this.#service.scheduler.queue(this);
  }

  #wait(exchange: Exchange, bytes: number): void {
    this.#waitingBytes += bytes;
    this.#overflowed ||= ++this.#waiting > MAX_HTTP_PIPELINE;
    if (this.#overflowed) {
      stopParsing(this.#socket);
      const error = this.#service.failure("http", PIPELINE_TOO_LONG);
      const refusal = problem(error, 429);
      writeHead(exchange.response, refusal, true);
      this.#send(exchange, refusal.body as string);
    } else {
      exchange.response.once("socket", () => {
        this.#waiting--;
        this.#waitingBytes -= bytes;
        this.#start(exchange);
        this.#account();
        if (this.#rejection !== undefined) this.reject(this.#rejection);
      });
    }
    this.#account();
  }

  #reply(exchange: Exchange, reply: Reply): void {
    if (!this.#socket.writable) return;
    const { body } = reply;
    writeHead(exchange.response, reply, this.#service.draining && (exchange.late || this.#waiting === 0));
    if (typeof body === "string") this.#finish(exchange, body);
    else if (this.urgent) this.#finish(exchange, body.whole());
    else this.#stream(exchange, body);
  }

  #stream(exchange: Exchange, listing: Listing): void {
    this.#listing = listing;
    this.#service.scheduler.stream(this, listing, {
      write: (piece, done) => {
        exchange.response.write(piece, "latin1", done);
        this.#account();
      },
      end: (piece) => this.#finish(exchange, piece),
    });
  }

  #finish(exchange: Exchange, text: string): void {
    this.#current = undefined;
    this.#listing = undefined;
    this.#send(exchange, text);
    if (this.#rejection !== undefined) this.reject(this.#rejection);
    if (this.#socket.writableLength > 0 && !this.#socket.destroyed) {
      this.#site.flushing.add(this);
      exchange.response.once("finish", () => this.#flushed());
    }
    this.#account();
  }

  #send({ response, startMs }: Exchange, text: string): void {
    response.end(text);
    this.#service.metrics.answered("http", startMs);
    this.#service.logRequest?.(
      "http",
      `${response.req.method} ${response.req.url?.split("?")[0]} ${response.statusCode}`,
    );
  }

  #end(reply: Reply): void {
    if (this.#socket.writable) endGently(this.#socket, serialize(reply));
  }

  #flushed(): void {
    this.#site.flushing.delete(this);
    this.#account();
  }

  #account(): void {
    const socket = this.#socket;
    const bytes = this.#waitingBytes + (this.#listing?.heldBytes ?? 0) + socket.writableLength;
    this.#service.budget.hold(this, socket.destroyed ? 0 : bytes);
  }
}

/**
 * Node makes objects for all the requests in what it has read, thousands for each connection, and has no documented way
 * to stop that. This makes the next one a parse error, after which the rest is thrown away.
 */
function stopParsing(socket: Socket): void {
  const { parser } = socket as { parser?: { onIncoming(): number } };
  if (parser) parser.onIncoming = () => -1;
}

/** About what a request takes in memory. A body that does not say its length counts as the longest. */
function sizeOf(request: IncomingMessage): number {
  const head = request.rawHeaders.reduce((sum, text) => sum + text.length, (request.url as string).length);
  const body = hasBody(request) ? Number(request.headers["content-length"] ?? MAX_MESSAGE_BYTES) : 0;
  return REQUEST_BYTES + head + Math.min(body, MAX_MESSAGE_BYTES);
}
