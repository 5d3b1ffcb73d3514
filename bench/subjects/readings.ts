// Each way to read an ID, with its inputs, its peers and its target. A peer is loaded only when it is timed.

import { getGenerator, layouts } from "graupel";
import { compareVectorStamps, createVectorClock } from "graupel/clocks";
import { defineEntity } from "graupel/entity";
import { isKsuid, ksuid, ksuidTime, ksuidToBytes } from "graupel/ksuid";
import { createTokens } from "graupel/mask";
import { isNanoid, nanoid } from "graupel/nanoid";
import { isTypeid, typeid, typeidTime, typeidToBytes } from "graupel/typeid";
import { isUlid, ulidAt, ulidTime, ulidToBytes } from "graupel/ulid";
import { isUuid, uuidTime, uuidToBytes, uuidv7At } from "graupel/uuid";
import * as plain from "./plain-vector.ts";

type Read<Input> = (input: Input) => unknown;

export interface Reading<Input = never> {
  readonly work: string;
  /** The most that graupel may take, as a multiple of the fastest peer's time. */
  readonly limit: number;
  inputs(): unknown[];
  /** By name, graupel first. A name of one word is a package's. */
  readonly subjects: Record<string, () => Read<Input> | Promise<Read<Input>>>;
  readonly callsPerBurst: number;
}

const COUNT = 1000;
const KEY = "00112233445566778899aabbccddeeff00112233445566778899aabbccddeeff";
const layout = layouts.discord;

const below = (limit: number) => Math.floor(Math.random() * limit);
const someTime = () => Date.now() - below(365 * 86_400_000);
const someId = () => layout.compose({ time: someTime(), node: below(1024), sequence: below(4096) });

/** Through JSON, as they would arrive. */
function many<Input>(make: (n: number) => Input, count = COUNT): () => Input[] {
  return () => JSON.parse(JSON.stringify(Array.from({ length: count }, (_, n) => make(n))));
}

/** In turn: one wrong character, the end cut off, and something else altogether. */
function damaged(make: () => string): () => string[] {
  return many((n) => {
    const [id, at] = [make(), below(make().length)];
    return [`${id.slice(0, at)}!${id.slice(at + 1)}`, `${id.slice(0, at)}…`, "undefined"][n % 3] as string;
  });
}

function reading<Input>(
  work: string,
  limit: number,
  inputs: () => Input[],
  subjects: Reading<Input>["subjects"],
  callsPerBurst = 2000,
): Reading {
  return { work, limit, inputs, subjects, callsPerBurst };
}

function refuse(): never {
  throw new Error("Not an ID.");
}

const FORMATS = {
  UUID: {
    make: () => uuidv7At(someTime()),
    ours: { is: isUuid, time: uuidTime, toBytes: uuidToBytes },
    uniku: async () => (await import("uniku/uuid/v7")).uuidv7,
  },
  ULID: {
    make: () => ulidAt(someTime()),
    ours: { is: isUlid, time: ulidTime, toBytes: ulidToBytes },
    uniku: async () => (await import("uniku/ulid")).ulid,
  },
  KSUID: {
    make: ksuid,
    ours: { is: isKsuid, time: ksuidTime, toBytes: ksuidToBytes },
    uniku: async () => (await import("uniku/ksuid")).ksuid,
  },
  TypeID: {
    make: () => typeid("user"),
    ours: { is: isTypeid, time: typeidTime, toBytes: typeidToBytes },
    uniku: async () => (await import("uniku/typeid")).typeid,
  },
};

function checks(format: string, make: () => string, subjects: Reading<string>["subjects"]): Record<string, Reading> {
  return {
    [`is-${format.toLowerCase()}`]: reading(
      `check a ${format}`,
      1.25,
      many(() => make()),
      subjects,
    ),
    // In short bursts, since a peer that throws and catches takes microseconds.
    [`bad-${format.toLowerCase()}`]: reading(`refuse a bad ${format}`, 1.25, damaged(make), subjects, 300),
  };
}

function formatReadings(format: keyof typeof FORMATS): Record<string, Reading> {
  const { make, ours, uniku } = FORMATS[format];
  const [name, ids] = [format.toLowerCase(), many(() => make())];
  return {
    ...checks(format, make, {
      graupel: () => ours.is,
      uniku: async () => (await uniku()).isValid,
      ...(format === "UUID" && { uuid: async () => (await import("uuid")).validate }),
    }),
    [`${name}-time`]: reading(`the time of a ${format}, as a Date`, 1.25, ids, {
      graupel: () => ours.time,
      async uniku() {
        const { isValid, timestamp } = await uniku();
        // Of a ULID it reads only the first ten characters.
        if (format === "ULID") return (id) => (isValid(id) ? new Date(timestamp(id)) : refuse());
        return (id) => new Date(timestamp(id));
      },
    }),
    [`${name}-bytes`]: reading(`the bytes of a ${format}`, 1.25, ids, {
      graupel: () => ours.toBytes,
      uniku: async () => (await uniku()).toBytes,
    }),
  };
}

/** Beside a schema that only matches a pattern. */
function badInput(what: string, validate: Read<string>, make: () => string, pattern: RegExp): Reading {
  return reading(`refuse bad input to the Standard Schema of ${what}`, 1.25, damaged(make), {
    graupel: () => validate,
    zod: async () => (await import("zod")).z.string().regex(pattern)["~standard"].validate,
  });
}

function schemaReadings(): Record<string, Reading> {
  const tokens = createTokens({ prefix: "order", key: KEY });
  const entity = defineEntity({ prefix: "order", generator: getGenerator({ store: "memory:" }), plain: true });
  const [someToken, someEntity] = [() => tokens.encode(someId()), () => entity.encode(someId())];
  return {
    "bad-id": badInput("a layout", layout["~standard"].validate, () => `${someId()}`, /^[1-9]\d{0,19}$/),
    "bad-token": badInput("tokens", tokens["~standard"].validate, someToken, /^order_[\da-z]{32}$/),
    "bad-entity": badInput("an entity", entity["~standard"].validate, someEntity, /^order_[\da-z]{13}$/),
  };
}

/** Its functions do not check their input. */
const sapphire = () => import("@sapphire/snowflake");

function snowflakeReadings(name: string, form: string, inputs: () => (bigint | string)[]): Record<string, Reading> {
  return {
    [`${name}-time`]: reading(`the time of a Snowflake ID in ${form}`, 1.5, inputs, {
      graupel: () => layout.timeOf,
      async "@sapphire/snowflake"() {
        const { DiscordSnowflake } = await sapphire();
        return (id) => DiscordSnowflake.timestampFrom(id);
      },
    }),
    [`${name}-decode`]: reading(`decode a Snowflake ID in ${form}`, 2, inputs, {
      graupel: () => layout.decode,
      async "@sapphire/snowflake"() {
        const { DiscordSnowflake } = await sapphire();
        return (id) => DiscordSnowflake.deconstruct(id);
      },
    }),
  };
}

const idTexts = many(() => `${someId()}`);

const sortBy = (compare: (a: string, b: string) => number) => (ids: string[]) => ids.toSorted(compare);

const PEERS = Array.from({ length: 9 }, (_, n) => `replica-${n}`);

/** Ten names, with the clock's own at 1. */
const someStamp = (): plain.Stamp => Object.fromEntries([...PEERS.map((name) => [name, 1 + below(20)]), ["own", 1]]);

function clockReading(work: string, use: (clock: ReturnType<typeof plain.createClock>) => Read<plain.Stamp>): Reading {
  const started = (clock: ReturnType<typeof plain.createClock>) => {
    clock.tick();
    clock.receive(someStamp());
    return use(clock);
  };
  return reading(`${work} of a vector clock of 10`, 1.5, many(someStamp), {
    graupel: () => started(createVectorClock({ node: "own" })),
    "a plain version that checks": () => started(plain.createClock("own")),
  });
}

/** Each message brings news of the one who sent it. */
function withNews(stamp: plain.Stamp, n: number): plain.Stamp {
  stamp[PEERS[n % PEERS.length] as string] = n;
  return stamp;
}

export const READINGS: Record<string, Reading> = {
  ...formatReadings("UUID"),
  ...formatReadings("ULID"),
  ...formatReadings("KSUID"),
  ...formatReadings("TypeID"),
  ...checks("NanoID", nanoid, {
    graupel: () => isNanoid,
    async uniku() {
      const { isValid } = (await import("uniku/nanoid")).nanoid;
      return (id) => id.length === 21 && isValid(id);
    },
  }),
  ...schemaReadings(),
  ...snowflakeReadings("bigint", "a bigint", () => idTexts().map(BigInt)),
  ...snowflakeReadings("string", "a string", idTexts),
  sort: reading(
    "sort 1,000 Snowflake IDs in strings",
    2,
    many(idTexts, 20),
    {
      graupel: () => sortBy(layout.compare),
      "@sapphire/snowflake": async () => sortBy((await sapphire()).Snowflake.compare),
      async "the same, after matching each ID to a pattern"() {
        const [{ compare }, digits] = [(await sapphire()).Snowflake, /^(?:0|[1-9]\d{0,19})$/];
        return sortBy((a, b) => (digits.test(a) && digits.test(b) ? compare(a, b) : refuse()));
      },
    },
    1,
  ),
  "vector-tick": clockReading("tick()", (clock) => clock.tick),
  "vector-receive": clockReading("receive()", (clock) => {
    let n = 0;
    return (stamp) => clock.receive(withNews(stamp, ++n));
  }),
  "vector-compare": reading(
    "compare two vector stamps of 10",
    1.5,
    many((n): [plain.Stamp, plain.Stamp] => {
      const stamp = someStamp();
      return [stamp, n % 2 === 0 ? someStamp() : withNews({ ...stamp }, 21 + n)];
    }),
    {
      graupel: () => (pair) => compareVectorStamps(pair[0], pair[1]),
      "a plain version that checks": () => (pair) => plain.compare(pair[0], pair[1]),
    },
  ),
};
