import { once } from "node:events";
import { Agent, createServer } from "node:http";
import { expect, test } from "vitest";
import { doctor, init } from "../../src/admin/index.ts";
import { openGenerator } from "../../src/index.ts";
import { etcdStore } from "../../src/stores/etcd.ts";
import { refusal } from "../support/errors.ts";
import { callEtcd } from "../support/servers/etcd.ts";
import { describeServer, testServer } from "../support/servers/suite.ts";
import { closing, failureOf, faultsOf, open, PASSWORD, PATIENT, withLogin } from "../support/stores.ts";

describeServer(
  "etcd",
  "etcd",
  (server) => {
    test("a role needs only the store's prefix, and logs in again when its token is void", async () => {
      const { port } = server();
      const { token } = await callEtcd(port, "auth/authenticate", { name: "root", password: PASSWORD });
      const perm = { permType: "READWRITE", key: btoa("/graupel/"), range_end: btoa("/graupel0") };
      await callEtcd(port, "auth/role/add", { name: "graupel" }, token);
      await callEtcd(port, "auth/role/grant", { name: "graupel", perm }, token);
      await callEtcd(port, "auth/user/add", { name: "minter", password: PASSWORD }, token);
      await callEtcd(port, "auth/user/grant", { user: "minter", role: "graupel" }, token);
      const url = withLogin(server().url, "minter", PASSWORD);
      const store = await open(url);
      expect(await store.swap("a", undefined, "x")).toBe(true);
      expect([await store.list(""), await store.now()]).toEqual([[{ key: "a", value: "x" }], expect.any(Number)]);
      expect(await faultsOf(store)).toMatchObject([{ level: "warn" }, { level: "ok", subject: "history" }]);
      expect(await failureOf((await open(`${url}/other`)).get("a"))).toEqual(refusal("STORE_DENIED", /readwrite/));

      await callEtcd(port, "auth/user/changepw", { name: "minter", password: PASSWORD }, token);
      expect(await store.swap("a", "x", "y")).toBe(true);
    });

    test("the application's agent is used, and keeps its sockets when the store closes", async () => {
      const agent = new Agent({ keepAlive: true });
      closing(agent, () => agent.destroy());
      const store = etcdStore(server().url, { ...PATIENT, agent });
      await store.get("a");
      await store.close();
      expect(Object.values(agent.freeSockets).flat()).toEqual([expect.objectContaining({ destroyed: false })]);
    });

    test("doctor gives the time until history fills the database, and says nothing once it is compacted", async () => {
      const { url, port } = await testServer("etcd");
      const store = await open(url);
      const history = async () => (await doctor({ store })).findings.find(({ subject }) => subject === "history");
      await init({ store, neverUsed: true });
      expect(await history()).toMatchObject({
        level: "ok",
        message: expect.stringMatching(/100 gen.* about 21.3 days/),
      });
      for (let n = 0; n < 10; n++) closing(await openGenerator({ store, reserveMs: 300_000 }));
      const { level, message, remedy } = await history();
      expect(level).toBe("warn");
      expect(Number(/about ([\d.]+) days/.exec(message)[1])).toBeCloseTo(210, -2);
      expect(remedy).toContain("--auto-compaction-retention");
      await callEtcd(port, "kv/compaction", { revision: 5 });
      expect(await history()).toBeUndefined();
    });

    test("a database that is full says so, in calls and in its findings", async () => {
      const store = await open((await testServer("etcd", { args: ["--quota-backend-bytes=100000"] })).url);
      await expect(store.swap("a", undefined, "x".repeat(200_000))).rejects.toEqual(refusal("STORE_FULL", /Compact/));
      expect(await store.diagnose()).toContainEqual(expect.objectContaining({ level: "danger", subject: "alarm" }));
    });
  },
  { password: PASSWORD },
);

test("another web service is not taken for an empty store", async () => {
  const service = createServer((_, response) => response.end("{}")).listen(0, "127.0.0.1");
  closing(service, () => service.close().closeAllConnections());
  await once(service, "listening");
  const store = await open(`etcd://127.0.0.1:${service.address().port}`);
  await expect(store.get("a")).rejects.toEqual(refusal("INVALID_URL", /not etcd/));
});
