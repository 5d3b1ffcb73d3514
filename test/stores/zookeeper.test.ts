import { once } from "node:events";
import { promisify } from "node:util";
import zookeeper from "node-zookeeper-client";
import { expect, test } from "vitest";
import { zookeeperStore } from "../../src/stores/zookeeper/index.ts";
import { refusal } from "../support/errors.ts";
import { describeServer, testServer } from "../support/servers/suite.ts";
import { closing, failureOf, open, PASSWORD, PATIENT, withLogin } from "../support/stores.ts";

describeServer("zookeeper", "zookeeper", (server) => {
  async function connect(chroot) {
    const client = closing(zookeeper.createClient(`127.0.0.1:${server().port}${chroot}`));
    client.connect();
    await once(client, "connected");
    return client;
  }

  test("the application's client lends its chroot and credentials, and stays open", async () => {
    const client = await connect("/team/app");
    client.addAuthInfo("digest", Buffer.from(`app:${PASSWORD}`));
    const store = zookeeperStore(client, PATIENT);
    expect(await store.swap("orders/meta", undefined, "x")).toBe(true);
    await store.close();
    expect(`${await promisify(client.getData).call(client, "/graupel/orders/meta")}`).toBe("x");

    const url = `${server().url}/team/app`;
    expect(await (await open(withLogin(url, "app", PASSWORD))).get("orders/meta")).toBe("x");
    await expect((await open(url)).get("orders/meta")).rejects.toEqual(refusal("STORE_DENIED"));
    expect(await (await open(`${server().url}/team/other`)).swap("a", undefined, "x")).toBe(true);
  });

  test("a version from a list never stands in for the value", async () => {
    const url = await server().freshUrl();
    const [store, other] = [await open(url), await open(url)];
    await store.swap("a", undefined, "x");
    await store.list("");
    await other.swap("a", "x", "y");
    expect(await store.swap("a", "x", "z")).toBe(false);
    await store.list("");
    await other.swap("a", "y", "x");
    await other.swap("a", "x", "y");
    expect(await store.swap("a", "y", "z")).toBe(true);
  });

  test("an empty value and a mere parent stay apart across a restart", async () => {
    const store = await open(await server().freshUrl());
    await store.swap("parent/empty", undefined, "");
    await server().restart();
    expect(await store.list("")).toEqual([{ key: "parent/empty", value: "" }]);
  });

  test("an error code that the driver does not know fails the call, and not the process", async () => {
    const args = ["-Dzookeeper.enforce.auth.enabled=true", "-Dzookeeper.enforce.auth.schemes=digest"];
    const { url } = await testServer("zookeeper", { args });
    expect(await failureOf((await open(url)).get("a"))).toEqual(refusal("STORE_DENIED", /demands a login/));
    expect(await (await open(withLogin(url, "app", PASSWORD))).swap("a", undefined, "x")).toBe(true);
  });
});
