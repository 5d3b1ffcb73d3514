// docs/test-vectors.json, against the package. mask.test.ts and tokens.test.ts check it against their oracles.
import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { buildSync } from "esbuild";
import { expect, test } from "vitest";
import vectors from "../../docs/test-vectors.json" with { type: "json" };
import { root } from "../support/paths.ts";
import { tempDirectory } from "../support/temp.ts";
import { job } from "./vectors-job.js";

test("the package gives the values of the file", () => {
  expect(job()).toEqual(vectors);
});

test.each([[[]], [["nodejs_compat"]]])("so it does in workerd, with the flags %j", async (flags) => {
  const cwd = tempDirectory();
  const contents = `import { job } from "./test/mask/vectors-job.js";
    export default { test() { console.log(JSON.stringify(job())); } };`;
  buildSync({
    stdin: { contents, resolveDir: root },
    outfile: join(cwd, "worker.js"),
    ...{ bundle: true, format: "esm", platform: "neutral", conditions: ["workerd"] },
  });
  writeFileSync(
    join(cwd, "worker.capnp"),
    `using Workerd = import "/workerd/workerd.capnp";
     const config :Workerd.Config = (services = [(name = "job", worker = (
       modules = [(name = "worker.js", esModule = embed "worker.js")],
       compatibilityDate = "2025-01-01",
       compatibilityFlags = ${JSON.stringify(flags)}))]);`,
  );
  const workerd = join(root, "node_modules/.bin/workerd");
  const { stdout } = await promisify(execFile)(workerd, ["test", "worker.capnp"], { cwd });
  expect(JSON.parse(stdout)).toEqual(vectors);
});

test.each(vectors.layouts)("the IDs of $name follow from the specification alone", (layout) => {
  for (const { id, timeMs, node, sequence, base32 } of layout.ids) {
    const width = layout.fields.reduce((sum, [, bits]) => sum + bits, 0);
    const digits = [...BigInt(id).toString(2).padStart(width, "0")];
    const cut = Object.fromEntries(layout.fields.map(([name, bits]) => [name, digits.splice(0, bits).join("")]));
    const { time, sequence: counter, ...nodeFields } = cut;
    expect(timeMs).toBe(layout.epochMs + Number(`0b${time}`) * layout.tickMs);
    expect(sequence).toBe(Number(`0b${counter}`));
    expect(node).toBe(Number(`0b0${Object.values(nodeFields).join("")}`));
    const crockford = (digit) => "0123456789ABCDEFGHJKMNPQRSTVWXYZ"[Number.parseInt(digit, 32)];
    expect(base32).toBe(BigInt(id).toString(32).padStart(13, "0").replace(/./g, crockford));
  }
});
