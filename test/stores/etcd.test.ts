import { once } from "node:events";
import { Agent, createServer } from "node:http";
import { expect, test } from "vitest";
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
      expect(await faultsOf(store)).toHaveLength(1);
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
