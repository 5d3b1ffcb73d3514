import { readdirSync, writeFileSync } from "node:fs";
import { relative } from "node:path";
import { pathToFileURL } from "node:url";
import fc from "fast-check";
import { expect, test } from "vitest";
import {
  etcdStore,
  fileStore,
  mysqlStore,
  openStore,
  postgresStore,
  redisStore,
  zookeeperStore,
} from "../../src/stores/index.ts";
import { parseUrl } from "../../src/stores/network/url.ts";
import { refusal } from "../support/errors.ts";
import { failureOf } from "../support/stores.ts";
import { tempDirectory } from "../support/temp.ts";

test("a path and a file URL, absolute or relative, name the same store", async () => {
  const directory = `${tempDirectory()}/my ids`;
  await (await openStore(directory)).swap("a", undefined, "x");
  const nearby = `./${relative(".", directory)}`;
  for (const url of [nearby, `file:${nearby}`, pathToFileURL(directory).href]) {
    expect(await (await openStore(url)).get("a")).toBe("x");
  }
});

test.each([
  "file:./dev.db",
  "file:dev.db",
  "file:./a/dev.sqlite3?connection_limit=1",
  "file:///var/lib/dev.DB",
  "sqlite:///dev.db",
  "libsql://localhost",
])("%s is told that no URL opens SQLite, and what does", async (url) => {
  await expect(openStore(url)).rejects.toEqual(
    refusal("INVALID_URL", /SQLite.*sqlStore\(\{ dialect: "sqlite", query \}\)/),
  );
});

test("the path of a SQLite database that exists is told the same", async () => {
  const path = `${tempDirectory()}/dev.db`;
  writeFileSync(path, "SQLite format 3\0");
  await expect(openStore(path)).rejects.toEqual(refusal("INVALID_URL", /sqlStore/));
});

test("a store in a directory that is named like a database still opens", async () => {
  const directory = `${tempDirectory()}/dev.db`;
  await fileStore(directory).swap("a", undefined, "x");
  for (const url of [directory, `file:./${relative(".", directory)}`, pathToFileURL(directory).href]) {
    expect(await (await openStore(url)).get("a")).toBe("x");
  }
});

test("a new store may be named like a database if its URL ends with a slash", async () => {
  const store = await openStore(`file://${tempDirectory()}/dev.db/`);
  expect(await store.swap("a", undefined, "x")).toBe(true);
});

test("each memory store is new", async () => {
  await (await openStore("memory:")).swap("a", undefined, "x");
  expect(await (await openStore("memory:")).get("a")).toBeUndefined();
});

test.each([
  "postgres://app:hunter2@127.0.0.1/app?sslmode=verify-full&schema=public&timeoutMs=10",
  "postgresql:///app?host=/var/run/postgresql",
  "POSTGRES://app@[::1]:5432",
  "postgresql+psycopg_async://localhost/app?pgbouncer=true&connection_limit=1&timeout=5&schemas=a&sslsni=1",
  "postgis://localhost/app?sslmode=require&channel_binding=require&options=endpoint%3Dep-1&supa=base-pooler.x",
  "mysql+pymysql://app@/app?unix_socket=/run/mysqld/socket&charset=utf8mb4",
  "valkeys+sentinel://localhost/orders?family=6",
  "redis://localhost/2?db=2&family=0&health_check_interval=5",
  "mysql://app:hunter2@127.0.0.1/app?allowPublicKeyRetrieval=true",
  `mysql://app:hunter2@127.0.0.1/app?ssl={"rejectUnauthorized":true}`,
  "mariadb://127.0.0.1:3306/app?table=ids.graupel&allowDataLoss=false",
  "redis://:hunter2@127.0.0.1",
  "rediss://127.0.0.1:6380/2?prefix=app:ids",
  "redis+sentinel://app:hunter2@127.0.0.1,[::1]:26380/orders/2?sentinelPassword=hunter2&prefix=ids",
  "rediss+cluster://127.0.0.1:7000,127.0.0.1:7001",
  "etcd://127.0.0.1:2379,[::1]:2379,localhost/a/b/",
  "zookeeper://app:hunter2@127.0.0.1,localhost:2182/chroot?tls=true",
  "dynamodb://Ids_2.b?region=us-east-1&endpoint=http://127.0.0.1:1",
])("%s opens, without connecting", async (url) => {
  const store = await openStore(url);
  await store.close();
  await expect(store.now()).rejects.toEqual(refusal("CLOSED"));
});

test.each([
  [undefined, /undefined.*environment variable/],
  ["", /empty.*environment variable/],
  [5432, /must be text/],
  ["ids", /not a URL or a path/],
  ["localhost:5432", /not a URL or a path/],
  ["host=localhost password=hunter2", /not a URL or a path/],
  ["postgress://app:hunter2@localhost/app", /scheme "postgress:".*postgres:/],
  ["constructor://localhost", /scheme/],
  ["memory:orders", /Nothing may follow/],
  ["file:ids", /file:\/\/\/absolute/],
  ["file://localhost:1/ids", /file:\/\/\/absolute/],
  ["postgres:app:hunter2@localhost", /must start with postgres:\/\//],
  ["postgres://app:hunter2", /malformed host or port/],
  ["postgres://app:1/hunter2@localhost/app", /percent-encode/],
  ["postgres://app:1?hunter2@localhost/app", /percent-encode/],
  ["postgres://app:x@y/hunter2@localhost/app", /percent-encode/],
  ["postgres://app:hunter2#@localhost/app", /percent-encode/],
  ["postgres://app:hunter2%@localhost/app", /stray "%"/],
  ["postgres://app:hunter2@localhost/app\n", /line break/],
  ["postgres://app:hunter2@localhost:70000/app", /port outside/],
  ["postgres://app:hunter2@localhost,127.0.0.1/app", /2 hosts/],
  ["postgres://localhost/app?allow_data_loss=true", /unknown parameter "allow_data_loss".*allowDataLoss/],
  ["postgres://localhost/app?tsl=true", /"tsl". Write tls,/],
  ["postgres://localhost/app?ssl_mode=require", /"ssl_mode". Write sslmode,/],
  ["postgres://localhost/app?slmode=require", /Write sslmode,/],
  ["postgres://localhost/app?tabel=ids", /Write table,.*its records are in the table graupel/],
  ["postgres://localhost/app?tables=ids", /Write table,/],
  ["postgres://localhost/app?hots=/run", /Write host,/],
  ["postgres://localhost/app?use_ssl=true", /unknown parameter "use_ssl".*tls/],
  ["postgres://localhost/app?sslcrldir=/etc/crl", /unknown parameter/],
  ["postgres://localhost/app?sslmode=hunter2", /sslmode must be one of disable/],
  ["postgres://localhost/app?sslmode=constructor", /sslmode must be one of/],
  ["postgres://localhost/app?sslmode=disable&sslrootcert=system", /TLS twice/],
  ["postgres://localhost/app?sslmode=disable&channel_binding=require", /TLS twice/],
  ["mysql://localhost/app?ssl-mod=REQUIRED", /Write ssl-mode,/],
  ["mysql://localhost/app?ssl-mode=DISABLED&ssl=true", /TLS twice/],
  ["mysql://app@/app", /names no host/],
  ["redis://localhost?perfix=ids", /Write prefix,/],
  ["redis://localhost/1?db=2", /two databases/],
  ["redis://localhost?db=hunter2", /not a number/],
  ["redis://localhost?family=5", /family must be/],
  ["valkeys://localhost?ssl=false", /TLS twice/],
  ["etcd://localhost?tsl=true", /Write tls,/],
  ["zookeeper://localhost?timeoutMS=1", /Write timeoutMs,/],
  ["postgres://localhost/app?timeout_ms=1", /unknown parameter/],
  ["postgres://localhost/app?table=a;b", /table must be/],
  ["postgres://localhost/app?tls=true&sslmode=disable", /TLS twice/],
  ["mysql://app:hunter2@localhost", /missing or malformed path/],
  ["mysql://localhost/app?ssl-crl=revoked.pem", /unknown parameter "ssl-crl".*tls/],
  ["mysql://localhost/app?ssl=yes", /not JSON/],
  ["redis://", /no host/],
  ["redis://localhost/cache", /path/],
  ["redis://localhost?allowDataLoss=1", /allowDataLoss must be true or false/],
  ["redis://localhost?timeoutMs=0", /timeoutMs must be/],
  ["redis://localhost?timeoutMs=1&timeoutMs=2", /twice/],
  ["rediss://localhost?tls=false", /asks for TLS/],
  ["redis://localhost,127.0.0.1", /2 hosts/],
  ["redis://localhost?sentinelPassword=hunter2", /unknown parameter/],
  ["redis+sentinel://:hunter2@localhost", /names no master/],
  ["redis+sentinel://localhost/a?master=b", /master twice/],
  ["redis+sentinel://localhost/a/b", /path/],
  ["redis+sentinel://localhost/a?db=hunter2", /not a number/],
  ["redis+sentinel://localhost/a?sentinelTls=1", /true or false/],
  ["rediss+sentinel://localhost/a?tls=false", /asks for TLS/],
  ["etcd://localhost,,127.0.0.1", /malformed host/],
  ["zookeeper://localhost/a/../b", /path/],
  ["k8s://graupel", /path/],
  ["k8s://graupel/ids,a=b", /path/],
  ["k8s://Graupel/ids", /malformed name/],
  ["k8s://127.0.0.1:1/ids", /malformed name/],
  ["k8s://graupel/ids?context=", /empty context/],
  ["k8s://graupel/ids?tls=true", /unknown parameter "tls".*kubeconfig/],
  ["dynamodb://key:hunter2@ids", /takes no login/],
  ["dynamodb://ids:8000", /malformed name/],
  ["dynamodb://ids/more", /path/],
  ["dynamodb://ids?regoin=us-east-1", /Write region,/],
  ["dynamodb://ids?endpoint=hunter2:1", /must give endpoint as a URL/],
  [`etcd://localhost/${"a".repeat(20_000)}`, /longer than/],
])("the URL %#, which is malformed, is refused with its fault and no password", async (url, message) => {
  const before = readdirSync(".");
  expect(await failureOf(openStore(url))).toEqual(refusal("INVALID_URL", message));
  expect(readdirSync(".")).toEqual(before);
});

test("a password with its / ? # and % encoded comes through whole", () => {
  const shape = { schemes: ["etcd"], defaultPort: 1, maxHosts: 2, path: /^/ };
  const text = fc.string({ unit: fc.constantFrom(..."a:@/?#%&=,[] é"), minLength: 1 });
  fc.assert(
    fc.property(text, (password) => {
      const url = parseUrl(shape, `etcd://app:${password.replace(/[/?#%]/g, encodeURIComponent)}@a,b:2/c`);
      expect(url).toMatchObject({ user: "app", password, hosts: [{ host: "a" }, { host: "b" }], path: "c" });
    }),
  );
});

test("a certificate file that cannot be read is told by its parameter", async () => {
  const store = await openStore("etcd://127.0.0.1:1?tlsKey=hunter2");
  expect(await failureOf(store.get("a"))).toEqual(refusal("INVALID_URL", /tlsKey.*ENOENT/));
});

test.each([
  [postgresStore, "postgres://localhost/app"],
  [mysqlStore, "mysql://localhost/app"],
  [redisStore, "redis://localhost"],
  [etcdStore, "etcd://localhost"],
  [zookeeperStore, "zookeeper://localhost"],
])("%o refuses a bad source and bad options", (factory, url) => {
  expect(() => factory(undefined)).toThrow(refusal("INVALID_URL", /environment variable/));
  for (const source of [null, {}, 7]) expect(() => factory(source)).toThrow(/takes a URL|must be text/);
  const options = [
    { timeout: 1 },
    { timeoutMs: "1" },
    { allowDataLoss: "false" },
    { tls: { rejectUnauthorized: false } },
  ];
  for (const bad of [...options, { tls: "hunter2" }, { tls: { key: 7 } }, null]) {
    expect(() => factory(url, bad)).toThrow(refusal("INVALID_ARGUMENT", /^(?!.*hunter2)/));
  }
});
