// The Kubernetes store, on a real API server. Every client is given a kubeconfig or a configuration of the test's own.
import { once } from "node:events";
import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { KubeConfig } from "@kubernetes/client-node";
import { expect, test, vi } from "vitest";
import { openSequence } from "../../src/sequence/index.ts";
import { kubernetesStore, openStore } from "../../src/stores/index.ts";
import { graupel } from "../support/cli.ts";
import { refusal } from "../support/errors.ts";
import { FAKETIME } from "../support/faketime.ts";
import { report, succeed } from "../support/operator.ts";
import { callKubernetes, createAccount, kubeconfigOf, RBAC, untilAllowed } from "../support/servers/kubernetes.ts";
import { describeServer, describeUnless } from "../support/servers/suite.ts";
import {
  closing,
  failureOf,
  open,
  PATIENT,
  patient,
  proxyTo,
  runWithStore,
  testConformance,
  withParameters,
} from "../support/stores.ts";
import { tempDirectory } from "../support/temp.ts";
import { eventually } from "../support/time.ts";

const MAPS = "/api/v1/namespaces/graupel/configmaps";
const VERBS = ["get", "list", "create", "patch"];

function fileWith(text) {
  const file = join(tempDirectory(), "kubeconfig");
  writeFileSync(file, text);
  return file;
}

describeServer("kubernetes", "kube-apiserver", (server) => {
  const call = async (...request) => JSON.parse((await callKubernetes(server(), ...request)).reply);
  const urlOf = (place) => server().url.replace("graupel/ids", place);

  /** The token of a new service account that may do this much to the store's ConfigMaps. */
  async function tokenFor(name, verbs) {
    const token = await createAccount(server(), name);
    const [metadata, rules] = [{ name }, [{ apiGroups: [""], resources: ["configmaps"], verbs }]];
    await call("POST", `${RBAC}/roles`, { metadata, rules });
    const subjects = [{ kind: "ServiceAccount", name, namespace: "shop" }];
    await call("POST", `${RBAC}/rolebindings`, { metadata, subjects, roleRef: { kind: "Role", name } });
    await untilAllowed(server(), name, verbs[0]);
    return token;
  }

  const withToken = (url, token) =>
    withParameters(url, { kubeconfig: fileWith(kubeconfigOf(server(), token)), ...PATIENT });

  testConformance(() => openStore(patient(server().url)));

  test("the example's role is enough for every command", async () => {
    const store = patient(await server().freshUrl());
    await succeed("init", store, "--never-used");
    for (const command of ["next", "nodes", "doctor", "fence"]) await succeed(command, store);
    await succeed("resume", store, "--skip", "0");
  });

  test.each(VERBS)("a role without %s is too little, and is told what to grant", async (verb) => {
    const token = await tokenFor(
      `no-${verb}`,
      VERBS.filter((other) => other !== verb),
    );
    const store = withToken(await server().freshUrl(), token);
    const count = async () => {
      const options = { store, name: "orders", strict: true, create: true, neverUsed: true };
      const orders = closing(await openSequence(options));
      return [await orders.next(), await orders.next()];
    };
    await expect(count()).rejects.toEqual(refusal("STORE_DENIED", new RegExp(`cannot ${verb} resource.*Grant`)));
  });

  test("get and list are enough to look at a store", async () => {
    const url = await server().freshUrl();
    const reader = withToken(url, await tokenFor("reader", ["get", "list"]));
    expect((await graupel(["doctor", "--store", reader])).stdout).toContain("NOT_INITIALIZED");
    await succeed("init", patient(url), "--never-used");
    for (const command of ["nodes", "doctor"]) await succeed(command, reader);
  });

  test("a pod's service account is used as the kubelet mounts it", async () => {
    const pod = tempDirectory();
    const mount = join(pod, "var/run/secrets/kubernetes.io/serviceaccount");
    mkdirSync(mount, { recursive: true });
    writeFileSync(join(mount, "token"), await tokenFor("pod", VERBS));
    copyFileSync(server().certificate.certFile, join(mount, "ca.crt"));
    vi.stubEnv("KUBERNETES_SERVICE_HOST", "127.0.0.1");
    vi.stubEnv("KUBERNETES_SERVICE_PORT", `${server().port}`);
    const config = new KubeConfig();
    config.loadFromCluster(pod);
    expect(await closing(kubernetesStore("k8s://graupel/pod", { config, ...PATIENT })).swap("a", undefined, "x")).toBe(
      true,
    );
  });

  test("KUBECONFIG is used, with the URL's context if it names one", async () => {
    const config = JSON.parse(kubeconfigOf(server(), await tokenFor("laptop", VERBS)));
    vi.stubEnv("KUBECONFIG", fileWith(JSON.stringify({ ...config, "current-context": "gone" })));
    expect(await (await open("k8s://graupel/laptop?context=test")).swap("a", undefined, "x")).toBe(true);
    await expect((await open("k8s://graupel/laptop")).get("a")).rejects.toEqual(refusal("INVALID_URL", /no cluster/));
  });

  test("a kubeconfig that is wrong is named, and its secret is not", async () => {
    const good = kubeconfigOf(server(), "hunter2");
    for (const [text, expected] of [
      [good, refusal("STORE_DENIED", /credentials/)],
      [good.replace("certificate-authority", "other"), refusal("STORE_DENIED", /authority in the kubeconfig/)],
      [good.replace("https:", "http:"), refusal("INVALID_URL", /HTTPS/)],
      ["token: hunter2: [", refusal("INVALID_URL", /cannot be read \(YAMLException\)/)],
    ]) {
      const store = await open("k8s://graupel/ids", { kubeconfig: fileWith(text) });
      expect(await failureOf(store.get("a"))).toEqual(expected);
    }
    expect(() => kubernetesStore("k8s://graupel/ids", { config: {} })).toThrow(refusal("INVALID_ARGUMENT"));
  });

  describeUnless(FAKETIME ? undefined : "libfaketime", "a host whose clock is behind the certificate's start", () => {
    test("finds the store away, and is not denied", async () => {
      vi.stubEnv("LD_PRELOAD", FAKETIME);
      vi.stubEnv("FAKETIME", "-1d");
      vi.stubEnv("FAKETIME_DONT_FAKE_MONOTONIC", "1");
      const body = `await store.get("a").catch(({ code, message }) => console.log(code, message));`;
      const { stdout } = await runWithStore(patient(server().url), body);
      expect(stdout).toMatch(/^STORE_UNAVAILABLE .*not yet valid.*clock/);
    });
  });

  test("calls share a connection", async () => {
    const proxy = await proxyTo(await server().freshUrl());
    const store = await open(proxy.url);
    await store.get("a");
    const TLS_HANDSHAKE = 22;
    const shook = proxy.dropReply((request) => request[0] === TLS_HANDSHAKE).then(() => "a handshake");
    expect(await Promise.race([shook, store.swap("a", undefined, "x")])).toBe(true);
  });

  test("a record keeps its name and form, whatever JSON would escape in it", async () => {
    const store = await open(urlOf("graupel/form"));
    await store.swap("default/node/7", undefined, "<&>\u2028");
    expect(await store.swap("default/node/7", "<&>\u2028", "x")).toBe(true);
    expect((await call("GET", `${MAPS}?labelSelector=graupel/store=form`)).items).toMatchObject([
      {
        metadata: {
          name: "form.53c581ff5ffbb0b507905bb7a64c22ff",
          labels: {
            "graupel/folder-0": "37a8eec1ce19687d132fe29051dca629",
            "graupel/folder-1": "545ea538461003efdc8c81c244531b00",
          },
        },
        data: { key: "default/node/7" },
        binaryData: { value: "eA==" },
      },
    ]);
  });

  test("a write that the server forbids is not taken for a lost race, nor an altered record for none", async () => {
    const store = await open(urlOf("graupel/altered"));
    await store.swap("a", undefined, "x");
    const [{ metadata, data, binaryData }] = (await call("GET", `${MAPS}?labelSelector=graupel/store=altered`)).items;
    const put = (map) => call("PUT", `${MAPS}/${metadata.name}`, { metadata: { name: metadata.name }, ...map });
    await put({ data });
    await expect(store.get("a")).rejects.toEqual(refusal("STORE_DAMAGED", /altered\./));
    await put({ data, binaryData, immutable: true });
    await expect(store.swap("a", "x", "y")).rejects.toEqual(refusal("STORE_DENIED", /immutable/));
  });

  test("a Kubernetes namespace that is missing, or has used up its quota, is named", async () => {
    const absent = await open(withToken(urlOf("absent/ids"), "admin-token"));
    await expect(absent.swap("a", undefined, "x")).rejects.toEqual(refusal("NOT_INITIALIZED", /"absent" not found/));

    await call("POST", "/api/v1/namespaces", { metadata: { name: "full" } });
    const [quotas, hard] = ["/api/v1/namespaces/full/resourcequotas", { configmaps: "0" }];
    const quota = await call("POST", quotas, { metadata: { name: "none" }, spec: { hard } });
    await call("PUT", `${quotas}/none/status`, { ...quota, status: { hard, used: hard } });
    const full = await open(withToken(urlOf("full/ids"), "admin-token"));
    let tries = 0;
    await eventually(() => expect(full.swap(`${tries++}`, undefined, "x")).rejects.toEqual(refusal("STORE_FULL")));
  });

  test.each(["all", "only the records"])(
    "a backup of %s that is loaded after a wipe causes a takeover",
    async (part) => {
      const name = part.replaceAll(" ", "-");
      const [store, selected] = [patient(urlOf(`graupel/${name}`)), `${MAPS}?labelSelector=graupel/store=${name}`];
      await succeed("init", store, "--never-used");
      const backup = (await call("GET", selected)).items.filter(({ data }) => part === "all" || data);
      await succeed("next", store, "--sequence", "orders");

      await call("DELETE", selected);
      for (const map of backup)
        await call("POST", MAPS, { ...map, metadata: { ...map.metadata, resourceVersion: "" } });
      const draw = async () => closing(await openSequence({ store, name: "orders", onEvent() {} })).next();
      await expect(draw()).rejects.toThrow(/graupel resume/);
      expect(await report(store)).toMatchObject({ halted: true, floor: expect.any(String) });
    },
  );

  // A real one denies for only a moment of each start, so this one imitates it. The chaos run restarts the real one.
  test("a server that denies while it starts is away, and is asked again if it has become ready", async () => {
    const { certFile, keyFile } = server().certificate;
    const statuses = [];
    const starting = createServer({ cert: readFileSync(certFile), key: readFileSync(keyFile) }, (_, response) => {
      response.writeHead(statuses.shift(), { "content-type": "application/json" });
      response.end(JSON.stringify({ message: 'User "orders" cannot create resource "configmaps"' }));
    });
    await once(starting.listen(0, "127.0.0.1"), "listening");
    closing(starting, () => void starting.close());
    const store = await open(server().url, { server: `https://127.0.0.1:${starting.address().port}` });

    statuses.push(403, 500);
    await expect(store.swap("a", undefined, "x")).rejects.toEqual(refusal("STORE_UNAVAILABLE", /not ready/));
    statuses.push(403, 200, 201);
    expect(await store.swap("a", undefined, "x")).toBe(true);
  });
});
