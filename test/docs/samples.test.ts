// Every code sample in the docs is run, against the built package.
//   js      a whole program, run as it stands on servers that `graupel init` has set up. A directory is set up only by
//           the last `graupel init` that the page gives for it above. `expression; // => value` is an assertion. A
//           program that handles SIGTERM is sent one when it has started, and must then end by itself.
//   ts      the same, once it is compiled. The paragraph above it must say that it is TypeScript.
//   sh      run by bash. A page's blocks share one directory and one set of servers, which have been set up unless the
//           page does that itself.
//   text    output or a diagram.
//   other   an excerpt of a file that another test answers for, named in a comment above it.
import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { promisify } from "node:util";
import { transformSync } from "esbuild";
import { afterAll, describe, expect, test } from "vitest";
import { graupel } from "../support/cli.ts";
import { pages, read, recipePages, samplesOf, WALKTHROUGHS } from "../support/pages.ts";
import { BIN, root } from "../support/paths.ts";
import { describeUnless } from "../support/servers/suite.ts";
import { missingProgram, startServer } from "../support/servers.ts";

const SERVERS = {
  DATABASE_URL: "postgres",
  MYSQL_URL: "mysql",
  REDIS_URL: "redis",
  ETCD_URL: "etcd",
  ZOOKEEPER_URL: "zookeeper",
  MONGODB_URL: "mongodb",
};

// A project that has graupel installed, inside one that has every other package.
const outer = mkdtempSync(join(tmpdir(), "graupel-docs-"));
const project = join(outer, "project");
mkdirSync(join(project, "node_modules/.bin"), { recursive: true });
symlinkSync(join(root, "node_modules"), join(outer, "node_modules"));
symlinkSync(root, join(project, "node_modules/graupel"));
// Every store here is new, so `init` may vouch for that and skip its wait, which the tutorial's test sits through.
// Beside --backfill the flag means more, so there the page must give it.
const COMMAND = `#!/bin/sh
case "$*" in *--backfill*) ;; "init "*) set -- "$@" --never-used ;; esac
exec node "${BIN}" "$@"
`;
writeFileSync(join(project, "node_modules/.bin/graupel"), COMMAND, { mode: 0o755 });

const servers = new Map();
afterAll(async () => {
  await Promise.all([...servers.values()].map((server) => server.stop()));
  rmSync(outer, { recursive: true });
});

const storesIn = (code) => Object.entries(SERVERS).filter(([variable]) => code.includes(variable));

/** The arguments of the last `graupel init` that a page gives for each directory that the code names. */
function directoryInits(code, pageAbove, cwd) {
  const commands = [...pageAbove.matchAll(/graupel init --store (\.\/\w+)([^`#\n]*)/g)];
  return [...new Map(commands.map(([, directory, flags]) => [directory, flags.match(/\S+/g) ?? []]))]
    .filter(([directory]) => code.includes(`"${directory}"`))
    .map(([directory, flags]) => ["--store", join(cwd, directory), ...flags]);
}

async function init(args) {
  const { status, stderr } = await graupel(["init", "--never-used", ...args]);
  expect(status, stderr).toBe(0);
}

/** With `pageAbove`, the code's stores are set up first. */
async function run(program, args, code, pageAbove = undefined) {
  const cwd = mkdtempSync(join(project, "run-"));
  const PATH = [join(project, "node_modules/.bin"), dirname(process.execPath), process.env.PATH].join(delimiter);
  const env = { PATH, HOME: cwd, PORT: "0" };
  for (const [variable, kind] of storesIn(code)) {
    if (!servers.has(kind)) servers.set(kind, await startServer(kind));
    env[variable] = await servers.get(kind).freshUrl();
    if (pageAbove !== undefined) await init(["--store", `${env[variable]}?timeoutMs=60000`]);
  }
  for (const args of directoryInits(code, pageAbove ?? "", cwd)) await init(args);
  const failure = await promisify(execFile)(program, args, { cwd, env, timeout: 90_000 }).then(
    () => "",
    (error) => `${error.stdout}${error.stderr}${error.signal ?? error.code}`,
  );
  expect(failure).toBe("");
}

function sampleTest(name, code, body) {
  const missing = storesIn(code).map(([, kind]) => missingProgram(kind));
  describeUnless(missing.find(Boolean), name, () => test("runs", body));
}

const CHECK = `
  import { inspect as inspect$ } from "node:util";
  function check$(value, expected) {
    const shown = inspect$(value, { depth: 9, breakLength: Infinity, compact: true }).replaceAll("'", '"');
    if (shown !== expected) throw new Error("The page says " + expected + ", but it is " + shown);
  }`;

function withAssertions(code) {
  return code.replace(/^(\s*)(.+); +\/\/ => (.+)$/gm, (_, indent, statement, value) => {
    const declared = /^const (\w+) = /.exec(statement)?.[1];
    const check = `check$(${declared ?? statement}, ${JSON.stringify(value)});`;
    return `${indent}${declared ? `${statement}; ` : ""}${check}`;
  });
}

const fileOf = (place) => join(project, place.replace(/\W/g, "-"));
const samples = pages.filter((page) => !WALKTHROUGHS.includes(page)).flatMap(samplesOf);
const programs = samples.filter(({ language, marker }) => /^[jt]s$/.test(language) && !marker);

for (const { place, before, language, code } of programs) {
  sampleTest(place, code, () => {
    const file = `${fileOf(place)}.mjs`;
    const signal = code.includes('"SIGTERM"') ? 'process.kill(process.pid, "SIGTERM");' : "";
    const program = withAssertions(code) + signal + CHECK;
    writeFileSync(file, language === "js" ? program : transformSync(program, { loader: "ts", target: "node20" }).code);
    return run(process.execPath, [file], code, before);
  });
}

test.each([
  ["TypeScript", "ts", "--strict"],
  ["JavaScript", "js", "--allowJs --checkJs --strict false"],
])("the %s samples pass the type checker", (_, wanted, rules) => {
  const files = programs
    .filter(({ language }) => language === wanted)
    .map(({ place, code }) => {
      writeFileSync(`${fileOf(place)}.checked.m${wanted}`, code);
      return `${fileOf(place)}.checked.m${wanted}`;
    });
  const flags = `--noEmit ${rules} --skipLibCheck --module nodenext --target esnext --types node`.split(" ");
  return run(process.execPath, [join(root, "node_modules/typescript/bin/tsc"), ...flags, ...files], "");
});

test.each(pages)("each TypeScript sample of %s is introduced as one", (page) => {
  const unmarked = samplesOf(page).filter(({ language, lead }) => language === "ts" && !lead.includes("TypeScript"));
  expect(unmarked.map(({ place }) => place)).toEqual([]);
});

test.each(recipePages)("the commands of %s are run by the recipe's own test", (page) => {
  expect(read(`test/${dirname(page)}.test.ts`)).toContain("await followReadme(");
});

for (const page of pages.filter((page) => !WALKTHROUGHS.includes(page) && !recipePages.includes(page))) {
  const blocks = samplesOf(page).filter(({ language, marker }) => language === "sh" && !marker);
  const script = blocks.map(({ code }) => code).join("\n");
  const above = script.includes('graupel init --store "$') ? undefined : "";
  if (script) sampleTest(`the commands of ${page}`, script, () => run("bash", ["-ex", "-c", script], script, above));
}

describe("a sample that is not run here", () => {
  const others = samples.filter(({ language, marker }) => marker || !/^(js|ts|sh|text)$/.test(language));
  const unindented = (text) => text.replace(/^[ \t]+/gm, "");

  test.each(others)("at $place is in the file that it names", ({ marker, files = [], code }) => {
    const source = unindented(files.map(read).join("\n"));
    const parts = marker === "run by" ? code.replace(/ *#.*/g, "").split("\n") : [code.trimEnd()];
    for (const part of parts) expect(source).toContain(unindented(part));
  });
});
