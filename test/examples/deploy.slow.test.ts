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
} from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { graupel } from "../support/cli.ts";
import { read } from "../support/pages.ts";
import { root } from "../support/paths.ts";
import { BEARER, call, exchange, TOKEN } from "../support/serve.ts";
import { callKubernetes } from "../support/servers/kubernetes.ts";
import { describeUnless, testServer } from "../support/servers/suite.ts";
import { missingProgram } from "../support/servers.ts";
import { INSTALL_TIMEOUT_MS, workplace } from "../support/workplace.ts";

const DOCKERFILE = read("examples/deploy/Dockerfile");
const MANIFEST = read("examples/deploy/kubernetes.yaml");
// .ci/run puts it in .runtimes.
const BASE_IMAGE = join(root, ".runtimes", `node${/^FROM node:(\d+)/m.exec(DOCKERFILE)[1]}`);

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

describeUnless(missingProgram("kubernetes"), "the manifest", () => {
  test("is accepted by Kubernetes, and its sidecar meets the restricted Pod Security Standard", async () => {
    const server = await testServer("kubernetes");
    const post = (path, yaml) => callKubernetes(server, "POST", path, yaml);
    await post(
      "/api/v1/namespaces",
      "metadata: { name: app, labels: { pod-security.kubernetes.io/warn: restricted } }",
    );
    const apply = (yaml) => post("/apis/apps/v1/namespaces/app/deployments?dryRun=All&fieldValidation=Strict", yaml);
    // The application's container is left to its owner, so there is a warning, once the namespace's label is known.
    await expect.poll(async () => (await apply(MANIFEST)).warning, { timeout: 60_000 }).toContain("orders");
    expect((await apply(MANIFEST)).warning).not.toContain("graupel");
    await expect(apply(MANIFEST.replace("runAsUser", "runAsUsr"))).rejects.toThrow("unknown field");
  });
});
