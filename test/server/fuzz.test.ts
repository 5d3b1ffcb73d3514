import { setImmediate as nextRound } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { Parser } from "../../src/server/resp/parser.ts";
import { get } from "../support/callers.ts";
import { dial, exchange, serve } from "../support/serve.ts";

const bytes = (maxLength) => fc.uint8Array({ maxLength }).map((array) => Buffer.from(array).toString("latin1"));
const word = fc.oneof(
  bytes(12),
  fc.constantFrom("NEXT", "INCR", "INCRBY", "HELLO", "AUTH", "CLIENT", "3", "t", "t:a", ""),
);
const encode = (words) => `*${words.length}\r\n${words.map((text) => `$${text.length}\r\n${text}\r\n`).join("")}`;
const command = fc.array(word, { maxLength: 5 });
const debris = fc.constantFrom(
  "*",
  "$",
  "\r",
  "\n",
  "\r\n",
  "-1",
  "0",
  "1",
  "33",
  "99999999999",
  " ",
  "x".repeat(9000),
);
const stream = fc.array(fc.oneof(command.map(encode), word, debris), { maxLength: 12 }).map((parts) => parts.join(""));
const cuts = fc.array(fc.nat(200), { maxLength: 20 });

function split(text, places) {
  const ends = [...places.sort((a, b) => a - b), text.length];
  return ends.map((end, index) => text.slice(ends[index - 1] ?? 0, end)).filter(Boolean);
}

function parse(chunks) {
  const [parser, found] = [new Parser(), []];
  try {
    for (const chunk of chunks) {
      parser.push(chunk);
      for (let words = parser.next(); words; words = parser.next()) found.push(words);
      expect(parser.unreadBytes).toBeLessThan(16_400);
    }
  } catch (error) {
    expect(error.name).toBe("GraupelError");
    found.push(error.message);
  }
  return found;
}

test("commands of any bytes, split anywhere, come out as they went in", () => {
  fc.assert(
    fc.property(fc.array(command), cuts, (commands, places) => {
      expect(parse(split(commands.map(encode).join(""), places))).toEqual(commands);
    }),
    { numRuns: 1000 },
  );
});

test("any bytes give the same commands and the same error, however they are split", () => {
  fc.assert(
    fc.property(stream, cuts, (text, places) => {
      const whole = parse([text]);
      expect(parse(split(text, places))).toEqual(whole);
      if (text.length < 200) expect(parse([...text])).toEqual(whole);
    }),
    { numRuns: 3000 },
  );
});

test("any bytes, on either port, get an answer or a closed connection, and the server goes on", async () => {
  const { url, respUrl, events, call } = await serve({ sequences: { t: "strict" }, maxNewScopes: 10 });
  await fc.assert(
    fc.asyncProperty(stream, cuts, fc.constantFrom(url, respUrl), async (text, places, address) => {
      const { socket, closed } = await dial(address);
      for (const chunk of split(text, places)) await new Promise((done) => socket.write(chunk, "latin1", done));
      socket.end();
      expect(await closed).toMatch(address === url ? /^$|"retryable":false\}$/ : /^$|\r\n$/);
      socket.destroy();
    }),
  );
  expect(await exchange(respUrl, "PING\r\n")).toBe("+PONG\r\n");
  expect((await call("/v1/id")).status).toBe(200);
  expect(events.filter(({ level }) => level === "alarm")).toEqual([]);
});

test("pipelined HTTP requests, split anywhere, are each answered in order", async () => {
  const { url } = await serve();
  const head = "POST /v1/ids HTTP/1.1\r\nHost: localhost\r\n";
  const framings = [
    (count) => get(`/v1/ids?count=${count}`),
    (count) => `${head}Content-Length: 15\r\n\r\n{"count":\r\n\r\n${count}}`,
    (count) => `${head}Transfer-Encoding: chunked\r\n\r\nb\r\n{"count":${count}}\r\n0\r\n\r\n`,
  ];
  await fc.assert(
    fc.asyncProperty(fc.array(fc.constantFrom(...framings), { maxLength: 9 }), cuts, async (requests, places) => {
      const { socket, closed } = await dial(url);
      for (const chunk of split(requests.map((frame, n) => frame(n + 1)).join(""), places)) {
        socket.write(chunk);
        await nextRound();
      }
      socket.end();
      const batches = (await closed).match(/\{"ids".*?\}/g) ?? [];
      expect(batches.map((body) => JSON.parse(body).ids.length)).toEqual(requests.map((_, n) => n + 1));
    }),
  );
});
