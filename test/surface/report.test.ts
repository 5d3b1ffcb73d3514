// surface.txt lists all that a program can depend on. Add to it with `npx vitest run test/surface --update`; whatever a
// release has put there must keep working.
import { join } from "node:path";
import ts from "typescript";
import { expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { filesUnder } from "../support/pages.ts";
import { root } from "../support/paths.ts";
import { exchange, serve } from "../support/serve.ts";

const entries = Object.entries(manifest.exports).flatMap(([path, target]) => {
  const file = (target.node ?? target).import?.replace(/\.js$/, ".d.ts");
  return file ? [[`graupel${path.slice(1)}`, join(root, file)]] : [];
});
const program = ts.createProgram(
  entries.map(([, file]) => file),
  { module: ts.ModuleKind.NodeNext, types: [] },
);
const checker = program.getTypeChecker();
const resolved = (symbol) => (symbol?.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol);
const exportsOf = (file) => checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file)));
const exported = entries.flatMap(([, file]) => exportsOf(file).map(resolved));

/** The declarations of the exports, and of every type of ours that they lead to. */
function declarations() {
  const found = new Set(exported.flatMap((symbol) => symbol.declarations));
  const visit = (node) => {
    for (const declaration of (ts.isIdentifier(node) && resolved(checker.getSymbolAtLocation(node))?.declarations) ||
      []) {
      // A module that is imported whole has no parent.
      const { parent } = declaration;
      if (parent && ts.isSourceFile(parent) && parent.fileName.startsWith(join(root, "dist"))) found.add(declaration);
    }
    ts.forEachChild(node, visit);
  };
  for (const declaration of found) visit(declaration);
  const printer = ts.createPrinter({ removeComments: true });
  const print = (node) => printer.printNode(ts.EmitHint.Unspecified, node, node.getSourceFile());
  return [...new Set([...found].map((node) => print(node).replace(/^declare |\$\d+/g, "")))].sort();
}

async function commands() {
  const lines = [];
  for (const file of filesUnder("src/cli/commands", ".ts").sort()) {
    const { command } = await import(join(root, file));
    lines.push(`graupel ${/(\w+)\.ts/.exec(file)[1]} ${command.operands?.[0] ?? ""}`.trim());
    for (const { flags, envVar = "" } of command.flags) lines.push(`    ${flags} ${envVar}`.trimEnd());
  }
  return lines;
}

async function sidecar() {
  const { call, respUrl } = await serve();
  const { paths } = (await call("/openapi.json")).json;
  return [
    ...Object.entries(paths).map(([path, { get, post }]) =>
      [post ? "GET POST" : "GET", path, ...(get.parameters ?? []).map(({ name }) => name)].join(" "),
    ),
    /There are: (.*)\./.exec(await exchange(respUrl, "?\r\n"))[1],
    ...(await call("/metrics")).text.match(/(?<=^# TYPE ).*/gm).sort(),
  ];
}

test("the public surface is the one that is checked in", async () => {
  const sections = {
    Entries: entries.map(([name, file]) =>
      [
        name,
        ...exportsOf(file)
          .map(({ name }) => name)
          .sort(),
      ].join("\n    "),
    ),
    Declarations: declarations(),
    Commands: await commands(),
    Sidecar: await sidecar(),
  };
  const report = Object.entries(sections).map(([title, lines]) => `## ${title}\n\n${lines.join("\n")}\n`);
  await expect(report.join("\n")).toMatchFileSnapshot("surface.txt");
});

test("every public name has hover text", () => {
  expect(
    exported.filter((symbol) => symbol.getDocumentationComment(checker).length === 0).map(({ name }) => name),
  ).toEqual([]);
});
