// The example image and manifest, as far as they can be tried with no container engine and no cluster.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import {
  chmodSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { request } from "node:https";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { graupel } from "../support/cli.ts";
import { read } from "../support/pages.ts";
import { root } from "../support/paths.ts";
import { BEARER, call, exchange, TOKEN } from "../support/serve.ts";
import { makeCertificate } from "../support/servers/certificate.ts";
import { freePort } from "../support/servers/ports.ts";
import { findProgram, openSandbox } from "../support/servers/processes.ts";
import { describeUnless, testServer } from "../support/servers/suite.ts";
import { missingProgram } from "../support/servers.ts";
import { INSTALL_TIMEOUT_MS, workplace } from "../support/workplace.ts";

const DOCKERFILE = read("examples/deploy/Dockerfile");
const MANIFEST = read("examples/deploy/kubernetes.yaml");
// .ci/run puts these in .runtimes.
const BASE_IMAGE = join(root, ".runtimes", `node${/^FROM node:(\d+)/m.exec(DOCKERFILE)[1]}`);
const API_SERVER = findProgram("kube-apiserver") ?? findProgram(join(root, ".runtimes/kubernetes/bin/kube-apiserver"));

const { base, env: outerEnv, run, copyOfCheckout } = workplace();

/** The name and the value in `NAME=value`. The value may hold an equals sign too. */
const assignment = (text) => /^(\w+)=(.*)/.exec(text).slice(1);

/** Carries out each instruction in a folder that stands for the image's root, and returns the image's settings. */
async function buildImage(context, folder) {
  const image = { env: { PATH: `${folder}/usr/local/bin:/usr/bin:/bin` } };
  const args = {};
  const instructions = {
    FROM: () =>
      cpSync(realpathSync(BASE_IMAGE), join(folder, "usr/local"), { recursive: true, verbatimSymlinks: true }),
    ARG: (text) => Object.assign(args, Object.fromEntries([assignment(text)])),
    WORKDIR(path) {
      image.cwd = join(folder, path);
      mkdirSync(image.cwd, { recursive: true });
    },
    COPY(text) {
      const [from, to] = text.split(" ");
      const source = readdirSync(context).find((name) => new RegExp(`^${from.replace("*", ".*")}$`).test(name));
      cpSync(join(context, source), join(image.cwd, to));
    },
    RUN: (text) =>
      promisify(execFile)("sh", ["-c", text], { cwd: image.cwd, env: { ...outerEnv, ...args, ...image.env } }),
    ENV(text) {
      const [name, value] = assignment(text);
      image.env[name] = value.replace(/^\//, `${folder}/`).replace(/\$(\w+)/g, (_, other) => image.env[other]);
    },
    USER: (text) => ([image.uid, image.gid] = text.split(":").map(Number)),
    EXPOSE() {},
    ENTRYPOINT: (text) => (image.entrypoint = JSON.parse(text)),
    CMD: (text) => (image.cmd = JSON.parse(text)),
  };
  for (const [, name, text] of DOCKERFILE.matchAll(/^([^#\s]+) (.*)/gm)) await instructions[name](text);
  return image;
}

/** On loopback and on free ports. Only root can become the image's user; anyone else is no root already. */
async function runImage({ cwd, env, uid, gid }, command, moreEnv) {
  const [program, ...args] = command.map((word) => word.replace("0.0.0.0", "127.0.0.1").replace(/^76\d\d$/, "0"));
  const user = process.getuid() === 0 ? { uid, gid } : {};
  const child = spawn(program, args, { cwd, env: { ...env, ...moreEnv }, ...user });
  onTestFinished(() => void child.kill());
  const [line] = await once(createInterface(child.stderr), "line");
  return { child, ...JSON.parse(line) };
}

describeUnless(existsSync(BASE_IMAGE) ? missingProgram("postgres") : BASE_IMAGE, "the Dockerfile", () => {
  test("installs the packed package, which serves from PostgreSQL as a user that is not root", {
    timeout: INSTALL_TIMEOUT_MS,
  }, async () => {
    const clone = copyOfCheckout("clone");
    symlinkSync(join(root, "node_modules"), join(clone, "node_modules"));
    await run(clone, ...DOCKERFILE.match(/npm pack .*/)[0].split(" "));
    chmodSync(base, 0o755);
    const image = await buildImage(join(clone, "examples/deploy"), join(base, "image"));
    expect(image.uid).toBeGreaterThan(0);
    expect(MANIFEST).toContain(`runAsUser: ${image.uid}\n`);

    const store = await (await testServer("postgres")).freshUrl();
    await graupel(["init", "--store", store, "--never-used"]);
    const env = { GRAUPEL_STORE: store, GRAUPEL_TOKEN: TOKEN, GRAUPEL_PORT: "tcp://192.0.2.1:7669" };
    for (const [command, workers] of [
      [[...image.entrypoint, ...image.cmd], "2"],
      [JSON.parse(/command: (.*)/.exec(MANIFEST)[1]), "1"],
    ]) {
      const { child, url, respUrl } = await runImage(image, command, { ...env, GRAUPEL_WORKERS: workers });
      expect(readFileSync(`/proc/${child.pid}/status`, "utf8")).toMatch(/^Uid:\s+[1-9]/m);
      await expect.poll(async () => (await call(url, "/readyz")).status, { timeout: 60_000 }).toBe(200);
      await expect
        .poll(async () => (await call(url, "/v1/id", { headers: BEARER })).status, { timeout: 60_000 })
        .toBe(200);
      await expect
        .poll(() => exchange(respUrl, `AUTH ${TOKEN}\r\nNEXT\r\n`), { timeout: 60_000 })
        .toMatch(/^\+OK\r\n\$\d+/);
      child.kill("SIGTERM");
      expect(await once(child, "close")).toEqual([0, null]);
    }
  });
});

/** Kubernetes's own API server, with no node behind it. Returns a way to post YAML to it. */
async function startApiServer() {
  const etcd = await testServer("etcd");
  const sandbox = openSandbox();
  onTestFinished(sandbox.clear);
  const [{ certFile, keyFile }, port] = await Promise.all([makeCertificate(sandbox), freePort()]);
  writeFileSync(join(sandbox.directory, "tokens"), `${TOKEN},admin,1,system:masters\n`);
  const flags = {
    "etcd-servers": `http://127.0.0.1:${etcd.port}`,
    "bind-address": "127.0.0.1",
    "advertise-address": "127.0.0.1",
    "secure-port": port,
    "endpoint-reconciler-type": "none",
    "service-cluster-ip-range": "192.0.2.0/24",
    "tls-cert-file": certFile,
    "tls-private-key-file": keyFile,
    "token-auth-file": "tokens",
    "service-account-issuer": "test",
    "service-account-key-file": keyFile,
    "service-account-signing-key-file": keyFile,
  };
  async function post(path, yaml) {
    const headers = { ...BEARER, "content-type": "application/yaml" };
    const outgoing = request(`https://127.0.0.1:${port}${path}`, {
      method: "POST",
      headers,
      ca: readFileSync(certFile),
    });
    const [incoming] = await once(outgoing.end(yaml), "response");
    const body = Buffer.concat(await incoming.toArray()).toString();
    if (incoming.statusCode !== 201) throw new Error(body);
    return { warning: incoming.headers.warning, object: JSON.parse(body) };
  }
  const server = sandbox.start([API_SERVER, ...Object.entries(flags).map(([name, value]) => `--${name}=${value}`)]);
  const namespace = "metadata: { name: shop, labels: { pod-security.kubernetes.io/warn: restricted } }";
  await server.until(() => post("/api/v1/namespaces", namespace));
  return post;
}

describeUnless(API_SERVER ? missingProgram("etcd") : "kube-apiserver", "the manifest", () => {
  test("is accepted by Kubernetes, and its sidecar meets the restricted Pod Security Standard", async () => {
    const post = await startApiServer();
    const apply = (yaml) => post("/apis/apps/v1/namespaces/shop/deployments?dryRun=All&fieldValidation=Strict", yaml);
    // The application's container is left to its owner, so there is a warning, once the namespace's label is known.
    await expect.poll(async () => (await apply(MANIFEST)).warning, { timeout: 60_000 }).toContain("orders");
    expect((await apply(MANIFEST)).warning).not.toContain("graupel");
    await expect(apply(MANIFEST.replace("runAsUser", "runAsUsr"))).rejects.toThrow("unknown field");
  });
});
