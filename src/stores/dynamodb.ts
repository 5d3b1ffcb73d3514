// A DynamoDB table, with an item for each key. A key's first segment is its partition, so that a list is one query.
import http from "node:http";
import https from "node:https";
import type * as aws from "@aws-sdk/client-dynamodb";
import { invalid } from "../core/check.ts";
import { MAX_VALUE_LENGTH, type StoreEntry } from "./contract.ts";
import { durability, restoreFinding } from "./findings.ts";
import { loadDriver } from "./network/drivers.ts";
import { type ErrorRule, hasCode, unless } from "./network/errors.ts";
import { requestWithin, timeOf } from "./network/http.ts";
import type { ConnectionLifetime } from "./network/lifetime.ts";
import { type PlatformKind, resolvePlatform } from "./network/platform.ts";
import type { NetworkStoreOptions } from "./network/settings.ts";
import { AFTER_KEYS, type Connection, type NetworkStore, networkStore } from "./network/store.ts";
import { MAX_ROOTS } from "./roots.ts";
import { soleTerm } from "./sole-term.ts";

/** What `dynamodbStore` takes. */
export interface DynamodbStoreOptions extends Pick<NetworkStoreOptions, "timeoutMs" | "allowDataLoss"> {
  /** Your own `DynamoDBClient`, which the store never closes. It must not go through a cache such as DAX. */
  readonly client?: { destroy(): void; readonly middlewareStack: unknown } | undefined;
}

type Item = Record<string, aws.AttributeValue>;

const DYNAMODB: PlatformKind = {
  product: "DynamoDB",
  factory: "dynamodbStore",
  schemes: ["dynamodb"],
  example: "dynamodb://table?region=eu-west-1",
  name: /^[\w.-]{3,255}$/,
  path: /^$/,
  clientParameters: ["endpoint", "region"],
  moreOptions: ["client"],
};

const MAKE_TABLE = "Create a table for graupel alone, with the string partition key pk and the string sort key sk.";
const ERROR_RULES: readonly ErrorRule[] = [
  [/^ResourceNotFound/, "NOT_INITIALIZED", `Check the table's name, the region and the account. ${MAKE_TABLE}`],
  [/has other keys/, "INVALID_URL", MAKE_TABLE],
  [/Region is missing|Region not accepted/, "INVALID_URL", "Add region= to the URL, or set AWS_REGION."],
  [/^AccessDenied/, "STORE_DENIED", "Allow DescribeTable, GetItem, PutItem, Query and Scan on the table."],
  [/Signature (?:expired|not yet current)|^CERT_NOT_YET_VALID/, "STORE_UNAVAILABLE", "Set this host's clock."],
  [/^\w*(?:CERT|UNABLE_TO_VERIFY)/, "STORE_DENIED", "Check the endpoint, and the authorities that Node.js trusts."],
  [/^(?:Credentials|UnrecognizedClient|InvalidSignature|ExpiredToken)/, "STORE_DENIED", "Check the AWS credentials."],
  [/^(?:Throttling|ProvisionedThroughput|RequestLimit)/, "STORE_UNAVAILABLE", "Raise the table's capacity."],
  [
    /is not a record/,
    "STORE_DAMAGED",
    "This table is not graupel's alone, or was altered. Restore it, or name another.",
  ],
];

const ONE_REGION = durability("ok", "The table is in one region, and each read asks to be consistent.");
const GLOBAL_TABLE = durability(
  "danger",
  "This is a global table, whose regions can each accept a write to the same record.",
  "Use a table with no replica, and give each region a store and a range of nodes of its own.",
);
const RESTORES = restoreFinding("a table that was restored or made again", "items that are put back into the table");

/**
 * A store in a DynamoDB table that you have created, with the string partition key `pk` and the string sort key `sk`.
 * AWS's client finds the credentials, and the region unless the URL has one. It does not write to a global table.
 *
 * @throws `INVALID_URL` or `INVALID_ARGUMENT`. Faults of the driver and the server come from the calls.
 */
export function dynamodbStore(url: string, options: DynamodbStoreOptions = {}): NetworkStore {
  const settings = resolvePlatform(DYNAMODB, url, options);
  const { endpoint, region } = Object.fromEntries(settings.parameters);
  // One client outlasts the connections, because it holds credentials that may have cost a request.
  let client = options.client as aws.DynamoDBClient | undefined;
  if (client !== undefined && typeof client?.send !== "function") throw invalid("client", client, "a DynamoDBClient");
  const agents = { httpAgent: new http.Agent({ keepAlive: true }), httpsAgent: new https.Agent({ keepAlive: true }) };

  return networkStore(settings, {
    errorRules: ERROR_RULES,
    hasQuorum: true,
    ownsNoSocket: client !== undefined,
    callsPerConnection: 32,
    async dial(lifetime) {
      const driver = await loadDriver<typeof aws>(DYNAMODB.product, "@aws-sdk/client-dynamodb");
      const where = { ...(endpoint && { endpoint }), ...(region && { region }) };
      client ??= new driver.DynamoDBClient({ ...where, maxAttempts: 1, requestHandler: agents });
      for (const agent of Object.values(agents)) lifetime.onEnd(() => agent.destroy());
      return connectionTo(driver, client, settings.name, lifetime);
    },
  });
}

function connectionTo(
  driver: typeof aws,
  client: aws.DynamoDBClient,
  TableName: string,
  lifetime: ConnectionLifetime,
): Connection {
  const consistent = { TableName, ConsistentRead: true };
  // The client's errors have a name where others have a code.
  const call = <T>(send: (options: { abortSignal: AbortSignal }) => Promise<T>) =>
    requestWithin(lifetime, (abortSignal) => send({ abortSignal })).catch((error) => {
      throw Object.assign(new Error(error.message), { code: error.code ?? error.name });
    });
  const scan = (input: Partial<aws.ScanInput>) =>
    call((options) => client.send(new driver.ScanCommand({ ...consistent, ...input }), options));
  const query = (input: Partial<aws.QueryInput>) =>
    call((options) => client.send(new driver.QueryCommand({ ...consistent, ...input }), options));

  async function describe(): Promise<aws.TableDescription & { date: string | undefined }> {
    const command = new driver.DescribeTableCommand({ TableName });
    let date: string | undefined;
    command.middlewareStack.add((next) => async (request) => {
      const result = await next(request);
      date = (result.response as { headers: Record<string, string> }).headers.date;
      return result;
    });
    const { Table } = await call((options) => client.send(command, options));
    return { ...Table, date };
  }

  return {
    async get(key) {
      const command = new driver.GetItemCommand({ ...consistent, Key: keyOf(key) });
      const { Item } = await call((options) => client.send(command, options));
      return Item && entryOf(Item).value;
    },
    async list(prefix) {
      const range = {
        KeyConditionExpression: "pk = :pk AND begins_with(sk, :sk)",
        ExpressionAttributeValues: { ":pk": keyOf(prefix).pk, ":sk": { S: prefix } },
      };
      const entries: StoreEntry[] = [];
      let ExclusiveStartKey: Item | undefined;
      do {
        const page = await (prefix.includes("/")
          ? query({ ...range, ExclusiveStartKey })
          : scan({ ExclusiveStartKey }));
        entries.push(...(page.Items ?? []).map(entryOf).filter(({ key }) => key.startsWith(prefix)));
        ExclusiveStartKey = page.LastEvaluatedKey;
      } while (ExclusiveStartKey);
      return entries;
    },
    async swap(key, expected, next) {
      const condition =
        expected === undefined
          ? { ConditionExpression: "attribute_not_exists(sk)" }
          : { ConditionExpression: "body = :old", ExpressionAttributeValues: { ":old": bodyOf(expected) } };
      const command = new driver.PutItemCommand({
        TableName,
        Item: { ...keyOf(key), body: bodyOf(next) },
        ...condition,
      });
      const writing = call((options) => client.send(command, options));
      return (await unless(hasCode("ConditionalCheckFailedException"), writing)) !== undefined;
    },
    now: async () => timeOf((await describe()).date),
    async term(previous) {
      // DynamoDB restores a backup only as a new table.
      const { date, TableId: identity } = await describe();
      return { ...soleTerm("dynamodb", previous), nowMs: timeOf(date), identity };
    },
    async roots() {
      const roots: string[] = [];
      let ExclusiveStartKey: Item | undefined;
      while (roots.length < MAX_ROOTS) {
        const root = (await scan({ ExclusiveStartKey, Limit: 1 })).Items?.[0]?.pk?.S;
        if (root === undefined) break;
        roots.push(root);
        ExclusiveStartKey = { pk: { S: root }, sk: { S: AFTER_KEYS } };
      }
      return roots;
    },
    async survey() {
      const { KeySchema = [], Replicas = [], GlobalTableVersion } = await describe();
      if (KeySchema.map((key) => key.AttributeName).join() !== "pk,sk") throw new Error("The table has other keys");
      return [Replicas.length > 0 || GlobalTableVersion ? GLOBAL_TABLE : ONE_REGION];
    },
    advise: async () => [RESTORES],
  };
}

function keyOf(key: string): Record<"pk" | "sk", aws.AttributeValue> {
  return { pk: { S: key.split("/")[0] as string }, sk: { S: key } };
}

/** An item holds 400 kB. Every value fits in that as UTF-16, and not every one as UTF-8. */
function bodyOf(value: string): aws.AttributeValue {
  return Buffer.byteLength(value) <= 2 * MAX_VALUE_LENGTH ? { S: value } : { B: Buffer.from(value, "utf16le") };
}

function entryOf({ sk, body }: Item): StoreEntry {
  const value = body?.B ? Buffer.from(body.B).toString("utf16le") : body?.S;
  if (sk?.S === undefined || value === undefined) throw new Error(`The item ${sk?.S} is not a record`);
  return { key: sk.S, value };
}
