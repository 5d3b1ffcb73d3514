// Puts records where each adapter keeps them, without the adapter.
import { promisify } from "node:util";
import { MongoClient } from "mongodb";
import mysql from "mysql2/promise";
import zookeeper from "node-zookeeper-client";
import pg from "pg";
import { createClient } from "redis";
import { callDynalite } from "../support/servers/dynamodb.ts";

export const SEEDERS = {
  async postgres(url, records) {
    const pool = new pg.Pool({ connectionString: url });
    await pool.query(`CREATE TABLE public.graupel (name text COLLATE "C" PRIMARY KEY, value bytea NOT NULL)`);
    for (const [key, value] of Object.entries(records))
      await pool.query("INSERT INTO graupel VALUES ($1, $2)", [key, Buffer.from(value)]);
    await pool.end();
  },
  async mysql(url, records) {
    const connection = await mysql.createConnection(url);
    await connection.query("CREATE TABLE graupel (name VARBINARY(512) PRIMARY KEY, value MEDIUMBLOB NOT NULL)");
    await connection.query("INSERT INTO graupel VALUES ?", [Object.entries(records)]);
    await connection.end();
  },
  async redis(url, records) {
    const client = await createClient({ url }).connect();
    await client.hSet("graupel:values", { ...records, ".synced": "0a1b.2c3d.0.2c3d 6379 /etc/redis.conf" });
    for (const [value] of Object.entries(records)) await client.zAdd("graupel:keys", { score: 0, value });
    await client.close();
  },
  async etcd(url, records) {
    const base64 = (text) => Buffer.from(text).toString("base64");
    for (const [key, value] of Object.entries(records)) {
      const body = JSON.stringify({ key: base64(`/graupel/${key}`), value: base64(value) });
      await (await fetch(`http://${new URL(url).host}/v3/kv/put`, { method: "POST", body })).text();
    }
  },
  async zookeeper(url, records) {
    const client = zookeeper.createClient(new URL(url).host);
    client.connect();
    for (const [key, value] of Object.entries(records)) {
      await promisify(client.mkdirp).call(client, `/graupel/${key}`);
      await promisify(client.setData).call(client, `/graupel/${key}`, Buffer.from(value));
    }
    client.close();
  },
  async mongodb(url, records) {
    const client = new MongoClient(url);
    const documents = Object.entries(records).map(([_id, value], n) => ({ _id, value, ...(n % 2 && { swaps: 1 }) }));
    await client.db().collection("graupel").insertMany(documents);
    await client.close();
  },
  async dynamodb(url, records) {
    const { port } = new URL(new URL(url).searchParams.get("endpoint"));
    for (const [key, value] of Object.entries(records)) {
      const Item = { pk: { S: key.split("/")[0] }, sk: { S: key }, body: { S: value } };
      await callDynalite(port, "PutItem", { TableName: "graupel", Item });
    }
  },
};

export async function seedSqlite({ query }, records) {
  await query("CREATE TABLE graupel (name TEXT PRIMARY KEY, value BLOB NOT NULL) WITHOUT ROWID", []);
  for (const [key, value] of Object.entries(records)) {
    await query("INSERT INTO graupel VALUES (?, ?)", [key, Buffer.from(value)]);
  }
}
