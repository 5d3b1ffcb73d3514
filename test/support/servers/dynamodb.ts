// dynalite, which stands in for DynamoDB.
import { devNull } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { root } from "../paths.ts";
import type { Recipe } from "./recipe.ts";

/** With these, AWS's client reads no file of the user's and asks no other host. Child processes need them too. */
export const AWS_ENVIRONMENT: NodeJS.ProcessEnv = {
  AWS_ACCESS_KEY_ID: "dummy",
  AWS_SECRET_ACCESS_KEY: "dummy",
  AWS_PROFILE: "",
  AWS_EC2_METADATA_DISABLED: "true",
  AWS_CONFIG_FILE: devNull,
  AWS_SHARED_CREDENTIALS_FILE: devNull,
  AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true",
};

/** dynalite checks only the form of a signature. */
export async function callDynalite(port: number, action: string, body: object): Promise<string> {
  const response = await fetch(`http://127.0.0.1:${port}/`, {
    method: "POST",
    headers: {
      "content-type": "application/x-amz-json-1.0",
      "x-amz-target": `DynamoDB_20120810.${action}`,
      "x-amz-date": "20200101T000000Z",
      authorization: "AWS4-HMAC-SHA256 Credential=dummy, SignedHeaders=host, Signature=dummy",
    },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(10_000),
  });
  if (!response.ok) throw new Error(await response.text());
  return response.text();
}

export async function createTable(port: number, TableName: string, keys: string[] = ["pk", "sk"]): Promise<string> {
  await callDynalite(port, "CreateTable", {
    TableName,
    BillingMode: "PAY_PER_REQUEST",
    AttributeDefinitions: keys.map((AttributeName) => ({ AttributeName, AttributeType: "S" })),
    KeySchema: keys.map((AttributeName, n) => ({ AttributeName, KeyType: n === 0 ? "HASH" : "RANGE" })),
  });
  while (!(await callDynalite(port, "DescribeTable", { TableName })).includes('"ACTIVE"')) await sleep(5);
  return TableName;
}

export const dynamodb: Recipe = {
  programs: [],
  scheme: "dynamodb",
  login: { user: "dummy" },
  parameters: ({ port }) => `region=us-east-1&endpoint=http://127.0.0.1:${port}`,
  path: "graupel",
  install: async () => Object.assign(process.env, AWS_ENVIRONMENT),
  command: ({ directory, port }, args) => [
    ...[process.execPath, join(root, "node_modules/dynalite/cli.js"), "--host=127.0.0.1", `--port=${port}`],
    ...[`--path=${directory}`, "--createTableMs=0", "--deleteTableMs=0", ...args],
  ],
  ping: ({ port }) => callDynalite(port, "ListTables", {}),
  setUp: ({ port }) => createTable(port, "graupel"),
  freshPath: ({ port }, n) => createTable(port, `store${n}`),
};
