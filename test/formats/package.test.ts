// What holds for the built package, as a bundler and a program see it.

import { execFileSync } from "node:child_process";
import { runInNewContext } from "node:vm";
import { gzipSync } from "node:zlib";
import { buildSync } from "esbuild";
import ts from "typescript";
import { expect, test } from "vitest";
import { root } from "../support/paths.ts";

function bundle(contents, format = "esm") {
  const options = { bundle: true, minify: true, platform: "neutral", write: false, metafile: true, format };
  const { outputFiles, metafile } = buildSync({
    stdin: { contents, resolveDir: root },
    absWorkingDir: root,
    ...options,
  });
  return { code: outputFiles[0].text, inputs: Object.keys(metafile.inputs) };
}

test.each([
  ["uuidv7", "uuid", 1620],
  ["nanoid", "nanoid", 1320],
])("%s from graupel/%s, minified and gzipped, is at most %i bytes", (name, entry, limit) => {
  const { code } = bundle(`export { ${name} } from "graupel/${entry}";`);
  expect(code).toContain("getRandomValues");
  expect(gzipSync(code, { level: 9 }).length).toBeLessThanOrEqual(limit);
});

test.each(["uuid", "ulid", "ksuid", "nanoid", "typeid", "clocks"])(
  "graupel/%s needs no node: module and no dependency, and does nothing on import",
  (entry) => {
    // On a neutral platform, a node: import fails the build.
    const { code, inputs } = bundle(`export * from "graupel/${entry}";`, "cjs");
    expect(inputs.filter((input) => !input.startsWith("dist/"))).toEqual(["<stdin>"]);

    const touched = [];
    const sandbox = { module: {} };
    for (const name of [
      "crypto",
      "Date",
      "performance",
      "setTimeout",
      "setInterval",
      "queueMicrotask",
      "process",
      "console",
    ]) {
      Object.defineProperty(sandbox, name, { get: () => touched.push(name) });
    }
    const keys = Reflect.ownKeys(sandbox);
    runInNewContext(`(() => { ${code} })()`, sandbox);
    expect(Object.keys(sandbox.module.exports).length).toBeGreaterThan(5);
    expect([touched, Reflect.ownKeys(sandbox)]).toEqual([[], keys]);
  },
);

function withBothCopies(body) {
  const program = `
    const require = (await import("node:module")).createRequire(process.cwd() + "/");
    const load = async (entry, name) => [(await import("graupel/" + entry))[name], require("graupel/" + entry)[name]];
    console.log(JSON.stringify(await (async () => { ${body} })()));`;
  return JSON.parse(execFileSync(process.execPath, ["--input-type=module", "-e", program], { cwd: root }));
}

test.each([
  ["uuid", "uuidv7"],
  ["uuid", "uuidv6"],
  ["ulid", "ulid"],
  ["typeid", "typeid"],
])("graupel/%s: %s keeps one order across import and require", (entry, name) => {
  const { isOneCopy, ids } = withBothCopies(`
    const copies = await load("${entry}", "${name}");
    return { isOneCopy: copies[0] === copies[1], ids: Array.from({ length: 2000 }, (_, n) => copies[n % 2]("user")) };`);
  expect(isOneCopy).toBe(false);
  expect(ids).toEqual([...new Set(ids)].sort());
});

test("a drop through one copy drops the buffer of the other", () => {
  const ids = withBothCopies(`
    const [uuidv4] = await load("uuid", "uuidv4");
    const [nanoid] = await load("nanoid", "nanoid");
    const [, dropRandomBuffer] = await load("nanoid", "dropRandomBuffer");
    nanoid();
    uuidv4();
    crypto.getRandomValues = (words) => words.fill(-1);
    process.getBuiltinModule = undefined;
    dropRandomBuffer();
    return [uuidv4(), nanoid(4)];`);
  expect(ids).toEqual(["ffffffff-ffff-4fff-bfff-ffffffffffff", "zzzz"]);
});

test("the compiler tells one TypeID prefix from another", () => {
  const file = `${root}program.ts`.replaceAll("\\", "/");
  const lines = [
    `import { isTypeid, parseTypeid, type Typeid, typeid } from "graupel/typeid";`,
    `const user: Typeid<"user"> = typeid("user");`,
    `const text: string = user;`,
    `const checked: Typeid<"user"> = isTypeid(text, "user") ? text : parseTypeid(text, "user");`,
    `const mixedUp: Typeid<"order"> = user;`,
    `const unchecked: Typeid<"user"> = text;`,
    `const anyPrefix: Typeid<"user"> = parseTypeid(text);`,
  ];
  const options = { strict: true, module: ts.ModuleKind.NodeNext, types: [], lib: ["lib.es2022.d.ts"] };
  const host = ts.createCompilerHost(options);
  host.readFile = (name) => (name === file ? lines.join("\n") : ts.sys.readFile(name));
  const errors = ts.createProgram([file], options, host).getSemanticDiagnostics();
  expect(errors.map((error) => lines[error.file.getLineAndCharacterOfPosition(error.start).line])).toEqual(
    lines.slice(4),
  );
});
