// The DynamoDB store, on dynalite. What dynalite cannot do is added to its replies, in AWS's own client.
import { DynamoDBClient } from "@aws-sdk/client-dynamodb";
import { expect, test } from "vitest";
import { openSequence } from "../../src/sequence/index.ts";
import { dynamodbStore, openStore } from "../../src/stores/index.ts";
import { graupel } from "../support/cli.ts";
import { refusal } from "../support/errors.ts";
import { report, succeed } from "../support/operator.ts";
import { callDynalite, createTable } from "../support/servers/dynamodb.ts";
import { describeServer } from "../support/servers/suite.ts";
import { closing, open, PATIENT, patient, testConformance } from "../support/stores.ts";
import { eventually } from "../support/time.ts";

describeServer("dynamodb", "dynalite", (server) => {
  const urlOf = (table) => server().url.replace("graupel", table);
  const call = (action, body) => callDynalite(server().port, action, body);

  function ownClient() {
    const credentials = { accessKeyId: "dummy", secretAccessKey: "dummy" };
    const endpoint = `http://127.0.0.1:${server().port}`;
    const client = new DynamoDBClient({ credentials, endpoint, region: "us-east-1", maxAttempts: 1 });
    return closing(client, () => client.destroy());
  }

  /** A store whose client passes each HTTP reply through `change`, with its body parsed. */
  function storeSeeing(change) {
    const client = ownClient();
    const middleware = (next) => async (request) => {
      const { response } = await next(request);
      const reply = { ...response, body: JSON.parse(Buffer.concat(await response.body.toArray())) };
      change(reply, request.input);
      delete reply.headers["x-amz-crc32"];
      return { response: Object.assign(response, reply, { body: Buffer.from(JSON.stringify(reply.body)) }) };
    };
    client.middlewareStack.add(middleware, { step: "deserialize", priority: "low" });
    return closing(dynamodbStore("dynamodb://graupel", { client, ...PATIENT }));
  }

  testConformance(() => openStore(patient(server().url)));

  test("a list spans pages, within a partition and across them", async () => {
    const store = await open(await server().freshUrl());
    const keys = Array.from({ length: 8 }, (_, n) => `a/${n}`);
    for (const key of [...keys, "b/0"]) await store.swap(key, undefined, "x".repeat(200_000));
    for (const prefix of ["a/", "a"]) expect((await store.list(prefix)).map(({ key }) => key)).toEqual(keys);
  });

  test("each read asks to be consistent", async () => {
    const asked = new Set();
    const store = storeSeeing(({ body }, input) => body.Table || asked.add(input.ConsistentRead));
    await Promise.all([store.get("a"), store.list("a/"), store.roots()]);
    expect(asked).toEqual(new Set([true]));
  });

  test("the clock is the server's", async () => {
    const store = storeSeeing(({ headers }) => Object.assign(headers, { date: "Wed, 01 Jan 2020 00:00:00 GMT" }));
    expect(await store.now()).toBe(Date.parse("2020-01-01T00:00:00.999Z"));
    expect(await store.term()).toMatchObject({ nowMs: Date.parse("2020-01-01T00:00:00.999Z") });
  });

  test.each([{ Replicas: [{ RegionName: "eu-west-1" }] }, { GlobalTableVersion: "2017.11.29" }])(
    "a global table is not written to: %j",
    async (sign) => {
      const store = storeSeeing(({ body }) => body.Table && Object.assign(body.Table, sign));
      await expect(store.swap("global", undefined, "x")).rejects.toEqual(refusal("STORE_NOT_DURABLE", /global table/));
      expect(await store.get("global")).toBeUndefined();
      expect(await store.diagnose()).toContainEqual(expect.objectContaining({ level: "danger" }));
    },
  );

  test.each([
    ["AccessDeniedException", "not authorized", "STORE_DENIED", /PutItem/],
    ["UnrecognizedClientException", "The security token is invalid", "STORE_DENIED", /credentials/],
    ["InvalidSignatureException", "Signature expired: 2020", "STORE_UNAVAILABLE", /clock/],
    ["ProvisionedThroughputExceededException", "Exceeded", "STORE_UNAVAILABLE", /capacity/],
  ])("%s has its code and remedy", async (type, message, code, remedy) => {
    const body = { __type: `com.amazonaws.dynamodb.v20120810#${type}`, message };
    const store = storeSeeing((reply) => Object.assign(reply, { statusCode: 400, body }));
    await expect(store.get("a")).rejects.toEqual(refusal(code, remedy));
  });

  test("a table that is restored under its old name causes a takeover", async () => {
    const TableName = await createTable(server().port, "restored");
    const store = patient(urlOf(TableName));
    await succeed("init", store, "--never-used");
    const { Items } = JSON.parse(await call("Scan", { TableName }));
    await succeed("next", store, "--sequence", "orders");

    await call("DeleteTable", { TableName });
    await eventually(() => createTable(server().port, TableName));
    for (const Item of Items) await call("PutItem", { TableName, Item });
    const draw = async () => closing(await openSequence({ store, name: "orders", onEvent() {} })).next();
    await expect(draw()).rejects.toThrow(/graupel resume/);
    expect(await report(store)).toMatchObject({ halted: true, floor: expect.any(String) });
  });

  test("a table that is missing, has other keys or holds other items is named", async () => {
    const { status, stderr } = await graupel(["init", "--store", patient(urlOf("absent"))]);
    expect(status).toBe(1);
    expect(stderr).toMatch(/DynamoDB store absent.*Create a table.*NOT_INITIALIZED/);

    const oneKey = await open(urlOf(await createTable(server().port, "one-key", ["pk"])));
    await expect(oneKey.swap("a/b", undefined, "x")).rejects.toEqual(refusal("INVALID_URL", /sort key sk/));

    const TableName = await createTable(server().port, "shared");
    await call("PutItem", { TableName, Item: { pk: { S: "a" }, sk: { S: "a/b" } } });
    await expect((await open(urlOf(TableName))).get("a/b")).rejects.toEqual(refusal("STORE_DAMAGED", /a\/b/));
  });

  test("your own client is not overruled by the URL, and must be a client", () => {
    expect(() => dynamodbStore(server().url, { client: ownClient() })).toThrow(refusal("INVALID_URL", /own client/));
    expect(() => dynamodbStore("dynamodb://ids", { client: {} })).toThrow(refusal("INVALID_ARGUMENT", /client/));
    expect(() => dynamodbStore("dynamodb://ids", { tls: true })).toThrow(refusal("INVALID_ARGUMENT", /tls/));
  });
});
