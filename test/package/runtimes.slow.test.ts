// The packed package, installed outside the checkout, on each runtime that docs/stores.md names.
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";
import { chromium } from "playwright-core";
import { beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { connectTo, get } from "../support/callers.ts";
import { root } from "../support/paths.ts";
import { findProgram } from "../support/servers/processes.ts";
import { describeServer, describeUnless } from "../support/servers/suite.ts";
import { startListening } from "../support/sidecar.ts";
import { INSTALL_TIMEOUT_MS, workplace } from "../support/workplace.ts";
import { bytesOnDisk, packagesCopiedInto, packagesImportedBy } from "./contents.ts";

const { base, run, copyOfCheckout, install } = workplace();
const tool = (name) => join(root, "node_modules/.bin", name);
const allHeld = (...checks) => Object.fromEntries(checks.map((check) => [check, true]));
const STORELESS = allHeld("static", "leased", "ordered", "random", "inspect", "mask", "token", "errors");
const SERVER_SIDE = {
  ...STORELESS,
  ...allHeld("restart", "store", "sequence", "backfill", "sidecar", "host", "testing"),
};

// .ci/run puts these in .runtimes.
const RUNTIMES = [
  { name: "Node 20.19", program: "node20/bin/node" },
  { name: "Node 22", program: "node22/bin/node" },
  { name: "Node 24", program: "node24/bin/node" },
  { name: "Node 26", program: "node26/bin/node" },
  { name: "Bun", program: "bun/bin/bun" },
  { name: "Deno", program: "deno/bin/deno", flags: ["run", "--allow-all"] },
].map((runtime) => ({ flags: [], ...runtime, program: join(root, ".runtimes", runtime.program) }));

let tarball;
let project;
/** A project that has installed nothing else. */
let alone;

/** Writes a program into the project. `job` is in scope in `main`, and `options` say how it gets graupel. */
function build(name, job, main, options) {
  const source = fileURLToPath(new URL(`jobs/${job}.js`, import.meta.url));
  const outfile = join(project, name);
  const stdin = { contents: `import { job } from ${JSON.stringify(source)}; ${main}`, resolveDir: project };
  buildSync({ stdin, outfile, bundle: true, packages: "external", format: name.endsWith(".cjs") ? "cjs" : "esm" });
  if (options) buildSync({ entryPoints: [outfile], outfile, allowOverwrite: true, bundle: true, ...options });
  return outfile;
}

const PRINT = "job(process.argv[2]).then((checks) => console.log(JSON.stringify(checks)));";
const newStore = () => mkdtempSync(join(base, "store-"));

beforeAll(async () => {
  const copy = copyOfCheckout("source");
  symlinkSync(join(root, "node_modules"), join(copy, "node_modules"));
  await run(copy, "npm", "pack", "--pack-destination", base);
  tarball = join(base, `graupel-${manifest.version}.tgz`);
  [alone, project] = await Promise.all([
    install("alone", tarball),
    install("project", tarball, `pg@${manifest.devDependencies.pg}`),
  ]);
}, INSTALL_TIMEOUT_MS);

describe("the package", () => {
  test("passes publint", async () => {
    expect(await run(base, tool("publint"), "run", tarball, "--strict")).toContain("All good");
  });

  test("has the right types under every module resolution", async () => {
    expect(await run(base, tool("attw"), tarball, "--no-definitely-typed")).toContain("No problems found");
  });

  test("holds the build, the manual, the changelog and the licence, and brings no driver along", () => {
    expect(readdirSync(join(project, "node_modules/graupel"))).toEqual([
      "CHANGELOG.md",
      "LICENSE",
      "README.md",
      "dist",
      "docs",
      "examples",
      "package.json",
    ]);
    const drivers = Object.keys(manifest.peerDependencies);
    expect(drivers.filter((driver) => existsSync(join(project, "node_modules", driver)))).toEqual(["pg"]);
  });

  test("gives npx a graupel command", async () => {
    expect(await run(project, "npx", "--no", "graupel", "next", "-n", "2", "--create")).toMatch(
      /^\d{18,19}\n\d{18,19}$/,
    );
  });

  test("works in Jest with no configuration", async () => {
    const main = `test("job", async () => expect(await job(${JSON.stringify(newStore())})).toEqual(${JSON.stringify(SERVER_SIDE)}), 100000);`;
    mkdirSync(join(project, "jest"));
    build("jest/job.test.cjs", "server-side", main);
    expect(JSON.parse(await run(project, tool("jest"), "--json"))).toMatchObject({ success: true, numPassedTests: 1 });
  });
});

describe("installed alone", () => {
  const installed = (path = "") => join(alone, "node_modules/graupel", path);

  test("it is one package", () => {
    const { packages } = JSON.parse(readFileSync(join(alone, "package-lock.json"), "utf8"));
    expect(Object.keys(packages)).toEqual(["", "node_modules/graupel"]);
  });

  test("it has every page and picture of the manual, since errors cite them", () => {
    expect(readdirSync(installed("docs"))).toEqual(readdirSync(join(root, "docs")));
  });

  test("it has the test vectors, where the manual says", () => {
    const vectorsIn = (folder) => readFileSync(join(folder, "docs/test-vectors.json"), "utf8");
    expect(vectorsIn(installed())).toBe(vectorsIn(root));
  });

  test("it takes under 4 MB of disk", () => {
    expect(bytesOnDisk(join(alone, "node_modules"))).toBeLessThan(4_000_000);
  });

  test.each([
    ["code", /\.c?js$/],
    ["types", /\.d\.c?ts$/],
  ])("no package but an optional peer is named by its %s", (_, files) => {
    const imported = packagesImportedBy(installed("dist"), files);
    expect(imported.filter((name) => !manifest.peerDependenciesMeta[name]?.optional)).toEqual([]);
  });

  test("it has the licence of each package that it holds code of, and of no other", () => {
    const notices = readFileSync(installed("dist/THIRD-PARTY-NOTICES.txt"), "utf8");
    const copied = packagesCopiedInto(installed("dist"));
    expect(copied).toContain("commander");
    expect(notices.match(/(?<=^={80}\n)\S+/gm)).toEqual(copied);
    for (const name of copied) {
      const folder = join(root, "node_modules", name);
      const licence = readdirSync(folder).find((file) => file.startsWith("LICENSE"));
      expect(notices).toContain(readFileSync(join(folder, licence), "utf8").trimEnd());
    }
  });

  test("a program that embeds the sidecar passes the type checker, libraries included, and runs", async () => {
    for (const extension of ["mts", "cts"]) {
      cpSync(fileURLToPath(new URL("jobs/embedded-sidecar.ts", import.meta.url)), join(alone, `sidecar.${extension}`));
    }
    const flags = "--strict --module nodenext --target es2022 --lib es2022,esnext.disposable --types node".split(" ");
    const typeRoots = ["--typeRoots", join(root, "node_modules/@types")];
    await run(alone, tool("tsc"), ...flags, ...typeRoots, "sidecar.mts", "sidecar.cts");
    const expected = allHeld("listening", "id", "routed", "metrics", "page", "globals");
    expect(JSON.parse(await run(alone, "node", "sidecar.mjs"))).toEqual(expected);
    expect(JSON.parse(await run(alone, "node", "sidecar.cjs"))).toEqual(expected);
  });
});

for (const { name, program, flags } of RUNTIMES) {
  describeUnless(existsSync(program) ? undefined : name, `on ${name}`, () => {
    const checks = async (file, store) =>
      JSON.parse(await run(project, program, ...flags, build(file, "server-side", PRINT), store));

    test.each([
      ["import", "job.mjs"],
      ["require", "job.cjs"],
    ])("every entry works by %s, on the file store", async (_, file) => {
      expect(await checks(file, newStore())).toEqual(SERVER_SIDE);
    });

    describeServer("postgres", "with PostgreSQL", (server) => {
      test("every entry works", async () => {
        expect(await checks("job.mjs", await server().freshUrl())).toEqual(SERVER_SIDE);
      });
    });

    test("the sidecar answers pipelined requests, for batches too", async () => {
      const bin = join(project, "node_modules/graupel", manifest.bin.graupel);
      const serve = ["serve", "--store", newStore(), "--create", "--port", "0"];
      const sidecar = await startListening([...flags, bin, ...serve], {}, program);
      onTestFinished(() => sidecar.stop("SIGKILL"));
      const paths = ["/v1/id", "/v1/ids?count=3000&format=uuidv7", "/v1/ids?count=100", "/v1/id"];
      const socket = connectTo({ url: sidecar.url, protocol: "http" });
      onTestFinished(() => void socket.destroy());
      let replies = "";
      socket.on("data", (chunk) => {
        replies += chunk;
      });
      socket.write(paths.map(get).join(""));
      await vi.waitFor(() => expect(replies.match(/"[\da-f-]{18,}"/g)).toHaveLength(3102), 30_000);
    });

    test("the CLI mints", async () => {
      const bin = join(project, "node_modules/graupel", manifest.bin.graupel);
      expect(await run(project, program, ...flags, bin, "next", "-n", "2", "--create")).toMatch(
        /^\d{18,19}\n\d{18,19}$/,
      );
    });
  });
}

test("the storeless entries work in workerd, with no Node compatibility", async () => {
  const main = `export default { async test() { console.log(JSON.stringify(await job())); } };`;
  build("worker.js", "storeless", main, { format: "esm", platform: "neutral", conditions: ["workerd"] });
  const worker = `(modules = [(name = "worker.js", esModule = embed "worker.js")], compatibilityDate = "2025-01-01")`;
  writeFileSync(
    join(project, "worker.capnp"),
    `using Workerd = import "/workerd/workerd.capnp";
     const config :Workerd.Config = (services = [(name = "job", worker = ${worker})]);`,
  );
  expect(await run(project, tool("workerd"), "test", "worker.capnp")).toContain(JSON.stringify(STORELESS));
});

describeUnless(findProgram("chromium") ? undefined : "chromium", "in Chromium", () => {
  test("the storeless entries work on a page's main thread", async () => {
    const path = build("page.js", "storeless", "globalThis.job = job;", { format: "iife", platform: "browser" });
    const browser = await chromium.launch({ executablePath: findProgram("chromium"), args: ["--disable-quic"] });
    onTestFinished(() => browser.close());
    const page = await browser.newPage();
    await page.addScriptTag({ path });
    expect(await page.evaluate("job()")).toEqual(STORELESS);
  });
});
