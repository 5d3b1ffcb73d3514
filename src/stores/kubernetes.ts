// Kubernetes, with a ConfigMap for each key. A swap is one JSON patch, which the API server tests and applies atomically.
import { createHash } from "node:crypto";
import https from "node:https";
import type { ConnectionOptions } from "node:tls";
import type * as k8s from "@kubernetes/client-node";
import { invalid } from "../core/check.ts";
import { GraupelError } from "../core/errors.ts";
import type { StoreEntry } from "./contract.ts";
import { durability, restoreFinding } from "./findings.ts";
import { loadDriver } from "./network/drivers.ts";
import { type ErrorRule, hasCode, says, unless } from "./network/errors.ts";
import { requestWithin, timeOf } from "./network/http.ts";
import type { ConnectionLifetime } from "./network/lifetime.ts";
import { type PlatformKind, type PlatformSettings, resolvePlatform } from "./network/platform.ts";
import type { NetworkStoreOptions } from "./network/settings.ts";
import { type Connection, type NetworkStore, networkStore } from "./network/store.ts";
import { MAX_ROOTS } from "./roots.ts";
import { soleTerm } from "./sole-term.ts";

/** What `kubernetesStore` takes. */
export interface KubernetesStoreOptions extends Pick<NetworkStoreOptions, "timeoutMs"> {
  /** Your own `KubeConfig`, already loaded. The store uses its current context. */
  readonly config?: { getCurrentCluster(): unknown } | undefined;
}

/** Makes one request of the API. What it throws has the HTTP status as its code. */
type Call = <T>(request: (api: k8s.CoreV1Api) => Promise<T>) => Promise<T>;

const DNS_LABEL = /^[a-z\d](?:[a-z\d-]{0,61}[a-z\d])?$/;
const KUBERNETES: PlatformKind = {
  product: "Kubernetes",
  factory: "kubernetesStore",
  schemes: ["k8s"],
  example: "k8s://namespace/name, where each has up to 63 of a-z, 0-9 and -",
  name: DNS_LABEL,
  path: DNS_LABEL,
  clientParameters: ["server", "kubeconfig", "context"],
  moreOptions: ["config"],
};

const LACKS_RIGHT = /cannot \w+ resource/;
const ERROR_RULES: readonly ErrorRule[] = [
  [/server is not ready/, "STORE_UNAVAILABLE", "If that lasts, see its /readyz."],
  [/^401/, "STORE_DENIED", "Check the credentials in the kubeconfig, or the pod's service account."],
  [/exceeded quota|space exceeded/, "STORE_FULL", "Raise the namespace's quota of ConfigMaps, or make room in etcd."],
  [/^404|being terminated/, "NOT_INITIALIZED", "Check the cluster, and create the Kubernetes namespace."],
  [LACKS_RIGHT, "STORE_DENIED", "Grant get, list, create and patch on the namespace's configmaps."],
  [/^(?:400|403|422)/, "STORE_DENIED", "Exempt the store's ConfigMaps from the policy that refuses this."],
  [/^429/, "STORE_UNAVAILABLE", "The API server is overloaded, or its flow control holds this client back."],
  [/^CERT_NOT_YET_VALID/, "STORE_UNAVAILABLE", "Set this host's clock."],
  [/^\w*(?:CERT|UNABLE_TO_VERIFY)/, "STORE_DENIED", "Check the server's name and authority in the kubeconfig."],
  [/is not a record/, "STORE_DAMAGED", "It was altered, or is not graupel's. Restore it, or use another name."],
];

const PAGE_SIZE = 500;
/** Labels name a key's first folders, so that a list of nodes fetches no sequence's scopes. */
const LABELLED_DEPTH = 2;
const FINDINGS = [
  durability("ok", "The API server answers a write once etcd has it. No client can see how etcd is set up."),
  restoreFinding(
    "ConfigMaps that were all deleted and made again, or copied to another cluster",
    "a restored snapshot of etcd, or old ConfigMaps that are applied over the present ones",
  ),
];

const digest = (text: string) => createHash("sha256").update(text).digest("hex").slice(0, 32);
/** The server compares a patch's text as it is escaped in JSON, and base64 has nothing to escape. */
const encode = (value: string) => Buffer.from(value).toString("base64");

/**
 * A store in the ConfigMaps of one Kubernetes namespace. It uses the kubeconfig that the URL names, or `KUBECONFIG`,
 * or `~/.kube/config`, or else the pod's service account. That needs `get`, `list`, `create` and `patch` on them.
 *
 * @throws `INVALID_URL` or `INVALID_ARGUMENT`. Faults of the driver and the server come from the calls.
 */
export function kubernetesStore(url: string, options: KubernetesStoreOptions = {}): NetworkStore {
  const settings = resolvePlatform(KUBERNETES, url, options);
  const own = options.config as k8s.KubeConfig | undefined;
  if (own !== undefined && typeof own?.getCurrentCluster !== "function") throw invalid("config", own, "a KubeConfig");
  // It outlasts the connections, so that a change of kubectl's context cannot move a running process to another store.
  let config = own;

  return networkStore(settings, {
    errorRules: ERROR_RULES,
    hasQuorum: true,
    callsPerConnection: 16,
    async dial(lifetime) {
      const driver = await loadDriver<typeof k8s>(KUBERNETES.product, "@kubernetes/client-node");
      config ??= loadConfig(driver, settings);
      return connectionTo(await connect(driver, config, settings.title, lifetime), settings);
    },
  });
}

function loadConfig({ KubeConfig }: typeof k8s, { parameters, title }: PlatformSettings): k8s.KubeConfig {
  const { kubeconfig, context, server } = Object.fromEntries(parameters);
  const config = new KubeConfig();
  try {
    if (kubeconfig) config.loadFromFile(kubeconfig);
    else config.loadFromDefault();
  } catch (error) {
    // A message about YAML quotes the file, which holds credentials.
    const { code, name } = error as NodeJS.ErrnoException;
    throw new GraupelError(
      "INVALID_URL",
      `${title}: the kubeconfig cannot be read (${code ?? name}). Try it in kubectl.`,
    );
  }
  if (context) config.setCurrentContext(context);
  if (server) config.clusters = config.clusters.map((cluster) => ({ ...cluster, server }));
  return config;
}

async function connect(
  driver: typeof k8s,
  config: k8s.KubeConfig,
  title: string,
  lifetime: ConnectionLifetime,
): Promise<Call> {
  const cluster = config.getCurrentCluster();
  // With no configuration at all, the client makes up a cluster on plain HTTP.
  if (!cluster || (cluster.server.startsWith("http:") && !cluster.skipTLSVerify)) {
    const remedy = "Name a kubeconfig and a context that has one, or mount the token of the pod's service account.";
    throw new GraupelError("INVALID_URL", `${title}: no cluster with HTTPS is configured. ${remedy}`);
  }
  const tls: ConnectionOptions = {};
  await config.applyToHTTPSOptions(tls);
  // The client's own agent makes a TLS handshake for each request. Only it can use a proxy.
  const agent = new https.Agent({ ...tls, keepAlive: true, maxFreeSockets: 4 });
  const isDirect = cluster.server.startsWith("https:") && !cluster.proxyUrl;
  const baseServer = new driver.ServerConfiguration(cluster.server, {});
  lifetime.onEnd(() => agent.destroy());

  function apiWith(signal: AbortSignal): k8s.CoreV1Api {
    async function pre(request: k8s.RequestContext): Promise<k8s.RequestContext> {
      if (isDirect) request.setAgent(agent);
      request.setSignal(signal);
      return request;
    }
    const promiseMiddleware = [{ pre, post: async (response: k8s.ResponseContext) => response }];
    return new driver.CoreV1Api(
      driver.createConfiguration({ baseServer, authMethods: { default: config }, promiseMiddleware }),
    );
  }

  const send: Call = (request) =>
    requestWithin(lifetime, (signal) => request(apiWith(signal))).catch((error) => {
      if (!(error instanceof driver.ApiException)) throw error;
      const isStatus = error.body && error.headers["content-type"] === "application/json";
      const message = isStatus ? JSON.parse(error.body).message : `HTTP status ${error.code}`;
      const refusal = Object.assign(new Error(message), { code: error.code });
      // The agent may hold a client certificate that has since been renewed.
      if (error.code === 401) lifetime.end(refusal);
      throw refusal;
    });

  // A server that is starting denies everything until it has read the roles. A request that was denied has done nothing.
  return (request) =>
    send(request).catch(async (error) => {
      if (!LACKS_RIGHT.test(error.message)) throw error;
      if (await requestWithin(lifetime, (signal) => new driver.Health(config).readyz({ signal }))) return send(request);
      throw new Error(`The API server is not ready, and says: ${error.message}`);
    });
}

function connectionTo(call: Call, { name: namespace, path: store }: PlatformSettings): Connection {
  const nameOf = (key: string) => `${store}.${digest(key)}`;
  const read = (name: string) => call((api) => api.readNamespacedConfigMap({ namespace, name }));
  const create = (body: k8s.V1ConfigMap) =>
    unless(
      hasCode(409),
      call((api) => api.createNamespacedConfigMap({ namespace, body })),
    );

  function labelsOf(key: string): Record<string, string> {
    const folders = key.split("/").slice(0, -1).slice(0, LABELLED_DEPTH);
    const labels = folders.map((folder, depth) => [`graupel/folder-${depth}`, digest(folder)]);
    return { "graupel/store": store, ...Object.fromEntries(labels) };
  }

  async function get(key: string): Promise<string | undefined> {
    const found = await unless(hasCode(404), read(nameOf(key)));
    return found && entryOf(found).value;
  }

  async function list(prefix: string): Promise<StoreEntry[]> {
    const labelSelector = Object.entries(labelsOf(prefix))
      .map((label) => label.join("="))
      .join();
    const maps: k8s.V1ConfigMap[] = [];
    let _continue = "";
    do {
      const page = await call((api) =>
        api.listNamespacedConfigMap({ namespace, labelSelector, limit: PAGE_SIZE, _continue }),
      );
      maps.push(...page.items);
      _continue = page.metadata?._continue ?? "";
    } while (_continue);
    return maps.flatMap((map) => (map.data?.key === undefined || !map.data.key.startsWith(prefix) ? [] : entryOf(map)));
  }

  /** The store's identity is the UID of one empty ConfigMap, which the server gives and no backup tool can keep. */
  async function readIdentity(): Promise<{ nowMs: number; identity: string | undefined }> {
    const fieldSelector = `metadata.name=${store}.identity`;
    const { data, headers } = await call((api) =>
      api.listNamespacedConfigMapWithHttpInfo({ namespace, fieldSelector }),
    );
    return { nowMs: timeOf(headers.date), identity: data.items[0]?.metadata?.uid };
  }

  return {
    get,
    list,
    async swap(key, expected, next) {
      const name = nameOf(key);
      if (expected === undefined) {
        const metadata = { name, labels: labelsOf(key) };
        return (await create({ metadata, data: { key }, binaryData: { value: encode(next) } })) !== undefined;
      }
      const body = [
        { op: "test", path: "/binaryData/value", value: encode(expected) },
        { op: "replace", path: "/binaryData/value", value: encode(next) },
      ];
      try {
        await call((api) => api.patchNamespacedConfigMap({ namespace, name, body }));
        return true;
      } catch (error) {
        // A test that fails has the same status as a write that a policy refuses.
        if (hasCode(404, 422)(error) && (await get(key)) !== expected) return false;
        throw error;
      }
    },
    now: async () => (await readIdentity()).nowMs,
    async term(previous) {
      let facts = await readIdentity();
      if (facts.identity === undefined) {
        const metadata = { name: `${store}.identity`, labels: labelsOf("") };
        // One who may only read can grant nothing, and so needs no identity.
        await unless(says(/cannot create resource/), create({ metadata, immutable: true }));
        facts = await readIdentity();
      }
      return { ...soleTerm("kubernetes", previous), ...facts };
    },
    roots: async () => [...new Set((await list("")).map(({ key }) => key.split("/")[0] as string))].slice(0, MAX_ROOTS),
    advise: () => readIdentity().then(() => FINDINGS),
  };
}

function entryOf({ metadata, data, binaryData }: k8s.V1ConfigMap): StoreEntry {
  const [key, value] = [data?.key, binaryData?.value];
  if (key === undefined || value === undefined) throw new Error(`The ConfigMap ${metadata?.name} is not a record`);
  return { key, value: Buffer.from(value, "base64").toString() };
}
