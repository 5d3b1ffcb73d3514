// Callers of a sidecar on any protocol and transport, for tests and benchmarks. They tell a refusal from a reset.
import { connect, type Socket } from "node:net";
import { connect as connectSecurely, type SecureContext } from "node:tls";

export interface Address {
  /** As the server gives it. */
  readonly url: string;
  readonly protocol: "http" | "resp";
  /** For TLS: one that trusts the server. */
  readonly secureContext?: SecureContext | undefined;
}

export interface Answer {
  readonly ok: boolean;
  /** Whether the server said that it closes the connection. */
  readonly last: boolean;
  readonly text: string;
}

export function connectTo({ url, secureContext }: Address): Socket {
  if (url.startsWith("unix:")) return connect({ path: url.slice("unix:".length) });
  const target = { host: "127.0.0.1", port: Number(new URL(url).port), noDelay: true };
  return secureContext === undefined ? connect(target) : connectSecurely({ ...target, secureContext });
}

export function get(path: string): string {
  return `GET ${path} HTTP/1.1\r\nHost: localhost\r\n\r\n`;
}

export function requestIds({ protocol }: Address, count = 1, format = "snowflake"): string {
  return protocol === "http" ? get(`/v1/ids?count=${count}&format=${format}`) : `NEXT ${count} ${format}\r\n`;
}

/**
 * Sends one request for IDs, or any HTTP request, and reads its reply.
 * It rejects with the socket's error code, or with `EOF` if the stream ends in good order before the reply begins.
 */
export function ask(socket: Socket, request: string): Promise<Answer> {
  return new Promise((resolve, reject) => {
    let text = "";
    const stop = () => socket.off("data", onData).off("end", onEnd).off("error", onError);
    const fail = (code: string | undefined) => {
      stop();
      reject(new Error(code));
    };
    const onEnd = () => fail(text === "" ? "EOF" : "TRUNCATED");
    const onError = (error: NodeJS.ErrnoException) => fail(error.code);
    const onData = (chunk: Buffer) => {
      text += chunk.toString("latin1");
      if (!isWhole(text)) return;
      stop();
      resolve({ ok: /^(?:HTTP\/1\.1 200|\*)/.test(text), last: /^connection: close/im.test(text), text });
    };
    socket.on("data", onData).on("end", onEnd).on("error", onError).write(request);
  });
}

/** On a connection of its own. */
export function askOnce(address: Address, request: string): Promise<Answer> {
  const socket = connectTo(address).on("error", () => {});
  return ask(socket, request).finally(() => socket.destroy());
}

/**
 * Asks for one ID after another, and connects again when it is told to, until the server is gone.
 * Resolves to how it ended: `REFUSED` if it could not connect, and otherwise as `ask` rejects.
 */
export async function askUntilGone(address: Address, onAnswer: (answer: Answer) => void): Promise<string> {
  for (;;) {
    const socket = connectTo(address).on("error", () => {});
    try {
      for (let answer: Answer | undefined; !answer?.last; onAnswer(answer))
        answer = await ask(socket, requestIds(address));
    } catch (error) {
      return (error as Error).message.replace(/^(?:ECONNREFUSED|ENOENT)$/, "REFUSED");
    } finally {
      socket.destroy();
    }
  }
}

function isWhole(text: string): boolean {
  if (text.startsWith("-")) return text.endsWith("\r\n");
  if (text.startsWith("*")) return text.split("\n").length > 1 + 2 * Number.parseInt(text.slice(1), 10);
  const headEnd = text.indexOf("\r\n\r\n");
  return headEnd >= 0 && text.length - headEnd - 4 >= Number(/^content-length: (\d+)/im.exec(text)?.[1]);
}
