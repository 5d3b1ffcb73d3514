import { once } from "node:events";
import { request } from "node:http";
import { connect } from "node:net";
import { onTestFinished } from "vitest";
import { openServer } from "../../src/server/index.ts";
import { memoryStore } from "../../src/stores/memory.ts";

export const TOKEN = "a-token-of-some-length";
export const BEARER = { authorization: `Bearer ${TOKEN}` };

/** A server on free ports, closed when the test ends. */
export async function serve(options = {}) {
  const events = [];
  const ports = { port: options.socket ? undefined : 0, respPort: options.respSocket ? undefined : 0 };
  const server = await openServer({
    store: memoryStore(),
    ...ports,
    onEvent: (event) => events.push(event),
    ...options,
  });
  onTestFinished(() => server.close());
  return { ...server, events, call: (path, init) => call(server.url, path, init) };
}

/** By node:http and not fetch, which refuses to send some of the headers under test. */
export async function call(url, path, { body, ...options } = {}) {
  const outgoing = request(url + path, { agent: false, method: body === undefined ? "GET" : "POST", ...options });
  const [incoming] = await once(outgoing.end(body), "response");
  const text = Buffer.concat(await incoming.toArray()).toString();
  const { statusCode: status, headers } = incoming;
  return { status, headers, text, json: /json/.test(headers["content-type"]) && text ? JSON.parse(text) : undefined };
}

/** A plain connection. `closed` resolves with all that the server wrote. */
export async function dial(url) {
  const socket = connect({ host: "127.0.0.1", port: Number(new URL(url).port), noDelay: true });
  onTestFinished(() => void socket.destroy());
  const peer = { socket, text: "", closed: new Promise((done) => socket.on("close", () => done(peer.text))) };
  socket.on("error", () => {});
  socket.on("data", (chunk) => {
    peer.text += chunk.toString("latin1");
  });
  await once(socket, "connect");
  return peer;
}

/** Sends these bytes and no more, and gives all that comes back. */
export async function exchange(url, bytes) {
  const { socket, closed } = await dial(url);
  socket.end(bytes, "latin1");
  return closed;
}
