// Kubernetes's own API server, on an etcd of its own and with no node behind it. Faults reach only the API server.
// Its URLs log in as a service account that has the rights of examples/deploy/kubernetes-store.yaml, and no other.
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { request } from "node:https";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { root } from "../paths.ts";
import { etcd } from "./etcd.ts";
import { findProgram } from "./processes.ts";
import type { Certificate, MemberConfig, Recipe } from "./recipe.ts";

type ApiServer = Pick<MemberConfig, "port" | "certificate">;

// .ci/run puts it in .runtimes.
const PROGRAM = findProgram("kube-apiserver") ?? join(root, ".runtimes/kubernetes/bin/kube-apiserver");
const ADMIN_TOKEN = "admin-token";
const STORE_MANIFEST = readFileSync(join(root, "examples/deploy/kubernetes-store.yaml"), "utf8");
export const RBAC = "/apis/rbac.authorization.k8s.io/v1/namespaces/graupel";

/** One request as the cluster's administrator. A body is YAML or an object. */
export async function callKubernetes(
  server: ApiServer,
  method: string,
  path: string,
  body: string | object = "",
): Promise<{ warning: string | undefined; reply: string }> {
  const headers = { authorization: `Bearer ${ADMIN_TOKEN}`, "content-type": "application/yaml" };
  const ca = readFileSync((server.certificate as Certificate).certFile);
  const outgoing = request({ host: "127.0.0.1", port: server.port, path, method, headers, ca, agent: false });
  const [incoming] = await once(outgoing.end(typeof body === "string" ? body : JSON.stringify(body)), "response");
  const reply = await text(incoming);
  if (incoming.statusCode >= 300) throw new Error(reply);
  return { warning: incoming.headers.warning, reply };
}

/** Creates a service account in the namespace `shop`, and returns a token of it. */
export async function createAccount(server: ApiServer, name: string): Promise<string> {
  const accounts = "/api/v1/namespaces/shop/serviceaccounts";
  await callKubernetes(server, "POST", accounts, { metadata: { name } });
  const { reply } = await callKubernetes(server, "POST", `${accounts}/${name}/token`, {
    spec: { expirationSeconds: 86_400 },
  });
  return JSON.parse(reply).status.token;
}

/** The server learns of a change to its roles a moment after it has stored it. */
export async function untilAllowed(server: ApiServer, account: string, verb: string): Promise<void> {
  const user = `system:serviceaccount:shop:${account}`;
  const review = { spec: { user, resourceAttributes: { namespace: "graupel", verb, resource: "configmaps" } } };
  const ask = () => callKubernetes(server, "POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", review);
  while (!JSON.parse((await ask()).reply).status.allowed) await sleep(20);
}

export function kubeconfigOf({ port, certificate }: ApiServer, token: string): string {
  const cluster = { server: `https://127.0.0.1:${port}`, "certificate-authority": certificate?.certFile };
  return JSON.stringify({
    clusters: [{ name: "test", cluster }],
    users: [{ name: "test", user: { token } }],
    contexts: [{ name: "test", context: { cluster: "test", user: "test" } }],
    "current-context": "test",
  });
}

export const kubernetes: Recipe = {
  programs: [PROGRAM, "etcd"],
  scheme: "k8s",
  login: { user: "orders" },
  parameters: ({ directory, port }) => `kubeconfig=${directory}/kubeconfig&server=https://127.0.0.1:${port}`,
  path: "graupel/ids",
  alwaysTls: true,
  async install(config, sandbox) {
    writeFileSync(`${config.directory}/tokens`, `${ADMIN_TOKEN},admin,1,system:masters\n`);
    const plain = { ...config, port: config.electionPort, certificate: undefined };
    await sandbox.start(etcd.command(plain, [])).until(() => etcd.ping(plain, plain));
  },
  command({ directory, port, electionPort, certificate }, args) {
    const { certFile, keyFile } = certificate as Certificate;
    return [
      ...[PROGRAM, `--etcd-servers=http://127.0.0.1:${electionPort}`, `--secure-port=${port}`],
      ...["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none"],
      ...[
        "--service-cluster-ip-range=192.0.2.0/24",
        `--tls-cert-file=${certFile}`,
        `--tls-private-key-file=${keyFile}`,
      ],
      ...["--authorization-mode=RBAC", `--token-auth-file=${directory}/tokens`, "--service-account-issuer=test"],
      ...[`--service-account-key-file=${keyFile}`, `--service-account-signing-key-file=${keyFile}`, ...args],
    ];
  },
  ping: (config) => callKubernetes(config, "GET", "/readyz"),
  async setUp(config) {
    const [namespace, role, binding] = STORE_MANIFEST.split("\n---\n");
    await callKubernetes(config, "POST", "/api/v1/namespaces", { metadata: { name: "shop" } });
    await callKubernetes(config, "POST", "/api/v1/namespaces?fieldValidation=Strict", namespace);
    await callKubernetes(config, "POST", `${RBAC}/roles?fieldValidation=Strict`, role);
    await callKubernetes(config, "POST", `${RBAC}/rolebindings?fieldValidation=Strict`, binding);
    writeFileSync(`${config.directory}/kubeconfig`, kubeconfigOf(config, await createAccount(config, "orders")));
    await untilAllowed(config, "orders", "get");
  },
  freshPath: async (_, n) => `graupel/store${n}`,
};
