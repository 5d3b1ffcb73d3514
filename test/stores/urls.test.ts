// The URLs that hosts and ORMs hand out, on servers that demand TLS and have a private authority.
import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { promisify } from "node:util";
import pg from "pg";
import { beforeAll, describe, expect, test, vi } from "vitest";
import { openStore } from "../../src/stores/open.ts";
import { refusal } from "../support/errors.ts";
import { buildRelease, missingRelease } from "../support/release.ts";
import { queryMysql } from "../support/servers/mysql.ts";
import { queryPostgres } from "../support/servers/postgres.ts";
import { describeServer } from "../support/servers/suite.ts";
import { closing, failureOf, open, PATIENT, runWithStore, withParameters } from "../support/stores.ts";
import { eventually } from "../support/time.ts";

/** The certificate is for this name alone, and the same server is at `ADDRESS`. */
const [NAME, ADDRESS] = ["localhost", "127.0.0.1"];
const PRIVATE_AUTHORITY = { tls: `DNS:${NAME}` };
const BAD_CERTIFICATE = refusal("STORE_DENIED", /Name the server's authority/);

/** `urlOf(host, query)` names an account that is refused without TLS. In a query, FILE is the server's authority. */
function tlsTests(server, urlOf, cases) {
  const connect = async (host, query) => {
    const parameters = [query.replaceAll("FILE", server().certificate.certFile), "timeoutMs=60000"];
    return closing(await openStore(urlOf(host, parameters.join("&")))).get("a");
  };

  test.each(cases.unchecked)("%s encrypts, and takes any certificate", async (query) => {
    expect(await connect(ADDRESS, query)).toBeUndefined();
  });

  test.each(cases.authority)("%s takes the named authority's certificate for any host", async (query) => {
    expect(await connect(ADDRESS, query)).toBeUndefined();
  });

  test.each(cases.authority)("%s refuses another authority's", async (query) => {
    const foreign = query.replace("FILE", await otherAuthority(server));
    await expect(connect(NAME, foreign)).rejects.toEqual(BAD_CERTIFICATE);
  });

  test.each(cases.full)("%s takes the named authority's certificate for its own host only", async (query) => {
    expect(await connect(NAME, query)).toBeUndefined();
    await expect(connect(ADDRESS, query)).rejects.toEqual(BAD_CERTIFICATE);
  });

  test.each(cases.public)("%s refuses a private authority, and each remedy works as it is written", async (query) => {
    const error = await failureOf(connect(NAME, query));
    expect(error).toEqual(BAD_CERTIFICATE);
    const [, added, authority, none] = /with (\S+), .* set (\S+) to check .* or (\S+) to encrypt/.exec(error.message);
    expect(await connect(NAME, `${query}&${added}`)).toBeUndefined();
    expect(await connect(ADDRESS, authority)).toBeUndefined();
    expect(await connect(ADDRESS, none)).toBeUndefined();
  });

  return connect;
}

const otherAuthorities = new Map();

/** The file of an authority that did not sign the server's certificate. */
function otherAuthority(server) {
  const file = `${server().certificate.certFile}.other`;
  const args = `req -x509 -newkey ed25519 -nodes -subj /CN=other -keyout ${file}.key -out ${file}`.split(" ");
  if (!otherAuthorities.has(file)) otherAuthorities.set(file, promisify(execFile)("openssl", args));
  return otherAuthorities.get(file).then(() => file);
}

describeServer(
  "postgres",
  "a PostgreSQL URL",
  (server) => {
    const run = (sql) => queryPostgres({ port: server().port }, sql);
    const plain = (url = server().url) => url.split("?")[0];
    const urlOf = (host, query) => `postgres://app@${host}:${server().port}/postgres?${query}`;

    beforeAll(async () => {
      const [{ hba_file: file }] = await run("SHOW hba_file");
      writeFileSync(file, "host all postgres,shop 127.0.0.1/32 trust\nhostssl all app 127.0.0.1/32 trust\n");
      await run("SELECT pg_reload_conf()");
      await eventually(() => expect(new pg.Client(urlOf(ADDRESS, "")).connect()).rejects.toThrow(/no encryption/));
      await run("CREATE ROLE app LOGIN; CREATE ROLE shop LOGIN; CREATE SCHEMA shop AUTHORIZATION shop");
    });

    const connect = tlsTests(server, urlOf, {
      unchecked: ["sslmode=no-verify", "ssl=true&sslmode=no-verify", "uselibpqcompat=true&sslmode=require"],
      authority: ["uselibpqcompat=true&sslmode=require&sslrootcert=FILE"],
      full: [
        "sslmode=require&sslrootcert=FILE",
        "sslmode=verify-ca&sslrootcert=FILE",
        "sslmode=require&sslcert=FILE&sslaccept=strict",
        "sslmode=no-verify&tlsCa=FILE",
        "sslrootcert=FILE&ssl_min_protocol_version=TLSv1.3",
      ],
      public: [
        "sslmode=require",
        "ssl=require",
        "sslaccept=strict",
        "sslmode=no-verify&tls=true",
        "sslmode=no-verify&channel_binding=require",
        "uselibpqcompat=true&sslmode=verify-ca",
        "sslmode=verify-full&sslrootcert=system",
      ],
    });

    test("that asks for no TLS is told what to set", async () => {
      await expect(connect(NAME, "")).rejects.toEqual(refusal("STORE_DENIED", /only over TLS.*Set sslmode=require/));
    });

    test("that says nothing of TLS goes by PGSSLMODE", async () => {
      vi.stubEnv("PGSSLMODE", "no-verify");
      expect(await connect(NAME, "")).toBeUndefined();
    });

    test("with sslrootcert=system trusts the authorities that Node does", async () => {
      vi.stubEnv("NODE_EXTRA_CA_CERTS", server().certificate.certFile);
      const url = withParameters(urlOf(NAME, "sslrootcert=system"), PATIENT);
      expect(await runWithStore(url, "console.log(await store.list(''))")).toEqual({ stdout: "[]\n", stderr: "" });
    });

    test.each(["postgresql+psycopg2", "postgis"])("may have the scheme %s", async (scheme) => {
      expect(await (await open(plain().replace("postgres", scheme))).list("")).toEqual([]);
    });

    describe("with Prisma's schema=shop", () => {
      async function freshDatabase() {
        const url = plain(await server().freshUrl());
        const admin = closing(new pg.Client(url), () => admin.end());
        await admin.connect();
        await admin.query("CREATE SCHEMA shop AUTHORIZATION shop");
        return { url, admin };
      }

      test("and a role that owns only that schema is told the table to name, which works", async () => {
        const url = plain().replace("postgres@", "shop@");
        const error = await failureOf((await open(url, { schema: "shop" })).swap("a", undefined, "x"));
        expect(error).toEqual(refusal("STORE_DENIED", /table=SCHEMA\.graupel/));
        const store = await open(url, { schema: "shop", table: "shop.graupel" });
        expect(await store.swap("a", undefined, "x")).toBe(true);
      });

      // CI allows this skip, since it may run on a shallow clone.
      test.skipIf(missingRelease())("finds what the release stored by the same URL", async () => {
        const url = withParameters((await freshDatabase()).url, { ...PATIENT, schema: "shop" });
        const release = (await buildRelease()).load("graupel/stores");
        await closing(release.postgresStore(url)).swap("a", undefined, "x");
        expect(await (await open(url)).get("a")).toBe("x");
      });

      test("keeps the store in its own schema, begins no second one beside it, and finds it once it is moved as told", async () => {
        const { url, admin } = await freshDatabase();
        await (await open(url, { schema: "shop" })).swap("a", undefined, "x");
        expect(await (await open(url)).get("a")).toBe("x");

        const moved = await open(url, { schema: "shop", table: "shop.graupel" });
        const error = await failureOf(moved.swap("a", undefined, "again"));
        expect(error).toEqual(refusal("INVALID_URL", /has a store in graupel\.graupel/));
        await admin.query(/ALTER TABLE .*?"shop"/.exec(error.message)[0]);
        expect(await moved.get("a")).toBe("x");

        const behind = await open(url, { schema: "shop" });
        await expect(behind.swap("a", undefined, "again")).rejects.toEqual(
          refusal("INVALID_URL", /table=shop\.graupel/),
        );
      });
    });

    test("whose role may not create in public is told of table=, with no schema= too", async () => {
      const store = await open(plain(await server().freshUrl()).replace("postgres@", "shop@"), {
        table: "public.graupel",
      });
      await expect(store.swap("a", undefined, "x")).rejects.toEqual(refusal("STORE_DENIED", /table=SCHEMA\.graupel/));
    });
  },
  PRIVATE_AUTHORITY,
);

describeServer(
  "mysql",
  "a MySQL URL",
  (server) => {
    const run = (sql) => queryMysql({ port: server().port }, sql);
    beforeAll(() => run("CREATE USER app@'127.0.0.1' REQUIRE SSL; GRANT ALL ON app.* TO app@'127.0.0.1'"));

    const connect = tlsTests(server, (host, query) => `mysql://app@${host}:${server().port}/app?${query}`, {
      unchecked: [
        "ssl-mode=REQUIRED",
        "sslMode=PREFERRED",
        "sslaccept=accept_invalid_certs",
        `ssl={"rejectUnauthorized":false}`,
      ],
      authority: ["ssl-mode=REQUIRED&ssl-ca=FILE", "ssl_ca=FILE&ssl_verify_cert=True"],
      full: [
        "ssl-mode=VERIFY_IDENTITY&ssl-ca=FILE",
        "sslaccept=strict&sslcert=FILE",
        "ssl_ca=FILE",
        "ssl-mode=REQUIRED&tlsCa=FILE",
      ],
      public: [
        "tls=true",
        "sslaccept=strict",
        "ssl-mode=VERIFY_CA",
        "useSSL=true",
        `ssl={"rejectUnauthorized":true}`,
        "ssl=true&ssl-mode=REQUIRED",
      ],
    });

    test("that asks for no TLS is told what to add", async () => {
      await expect(connect(NAME, "")).rejects.toEqual(refusal("STORE_DENIED", /add tls=true/));
    });

    test.each([
      ["mysql2", "reconnect=true&encoding=utf8mb4&pool=5"],
      ["mysql", "connect_timeout=10&connection_limit=5&ssl-mode=DISABLED"],
      ["mariadb+mariadbconnector", "charset=utf8mb4"],
    ])("may have the scheme %s, and %s", async (scheme, query) => {
      expect(await (await open(`${scheme}://root@${ADDRESS}:${server().port}/app?${query}`)).list("")).toEqual([]);
    });

    test.each(["localhost:1/app?socket=PATH", "localhost:1/app?socket=(PATH)", "/app?unix_socket=PATH"])(
      "that ends with %s goes through the socket",
      async (ending) => {
        const [{ path }] = await run("SELECT @@socket AS path");
        expect(await (await open(`mysql://root@${ending.replace("PATH", path)}`)).list("")).toEqual([]);
      },
    );
  },
  PRIVATE_AUTHORITY,
);

describeServer(
  "redis",
  "a Redis URL",
  (server) => {
    const tlsPort = () => new URL(server().url).port;

    tlsTests(server, (host, query) => `valkeys://${host}:${tlsPort()}?${query}`, {
      unchecked: ["ssl_cert_reqs=none", "ssl_cert_reqs=CERT_NONE&ssl_check_hostname=False"],
      authority: ["ssl_cert_reqs=required&ssl_ca_certs=FILE&ssl_check_hostname=false"],
      full: ["ssl_cert_reqs=required&ssl_ca_certs=FILE", "ssl_cert_reqs=none&tlsCa=FILE"],
      public: ["family=0", "ssl_cert_reqs=CERT_REQUIRED", "ssl_cert_reqs=optional", "ssl_cert_reqs=none&tls=true"],
    });

    test.each(["ssl=true", "ssl_cert_reqs=required"])("with %s uses TLS, whatever its scheme", async (query) => {
      await expect((await open(`redis://${NAME}:${tlsPort()}?${query}`)).get("a")).rejects.toEqual(BAD_CERTIFICATE);
    });

    test("may name its database in a parameter", async () => {
      await (await open(`valkey://${ADDRESS}:${server().port}?db=7`)).swap("a", undefined, "x");
      expect(await (await open(`redis://${ADDRESS}:${server().port}/7`)).get("a")).toBe("x");
    });

    test("looks its host up in the family that it names", async () => {
      const url = `redis://${NAME}:${server().port}`;
      expect(await (await open(url, { family: 4 })).get("a")).toBeUndefined();
      // The server listens on IPv4 alone.
      await expect((await open(url, { family: 6 })).get("a")).rejects.toEqual(refusal("STORE_UNAVAILABLE"));
    });
  },
  PRIVATE_AUTHORITY,
);
