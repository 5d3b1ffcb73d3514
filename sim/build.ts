// Bundles the simulator with the shipped sources, and with a mutant's edits if there are any. No file is changed.
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { build, type Plugin } from "esbuild";
import type * as simulator from "./simulate.ts";

export type Simulator = typeof simulator;

/** In `file`, under src/, `find` must occur exactly once. */
export type Edit = readonly [file: string, find: string, replacement: string];

const root = fileURLToPath(new URL("..", import.meta.url));

/** The new text of each file that is edited, by its path. @throws if an edit no longer fits its file. */
export function applyEdits(edits: readonly Edit[]): Map<string, string> {
  const texts = new Map<string, string>();
  for (const [file, find, replacement] of edits) {
    const path = join(root, "src", file);
    const pieces = (texts.get(path) ?? readFileSync(path, "utf8")).split(find);
    if (pieces.length !== 2) {
      throw new Error(`src/${file} has "${find}" ${pieces.length - 1} times, not once. Update sim/mutants.ts.`);
    }
    texts.set(path, pieces.join(replacement));
  }
  return texts;
}

export async function loadSimulator(edits: readonly Edit[] = []): Promise<Simulator> {
  const texts = applyEdits(edits);
  const mutate: Plugin = {
    name: "mutate",
    setup: (bundler) =>
      bundler.onLoad({ filter: /\.ts$/ }, ({ path }) => {
        const contents = texts.get(path);
        return texts.delete(path) ? { contents: contents as string, loader: "ts" } : undefined;
      }),
  };
  const directory = mkdtempSync(join(tmpdir(), "graupel-sim-"));
  try {
    const outfile = join(directory, "simulator.mjs");
    const entryPoints = [join(root, "sim/simulate.ts")];
    await build({ entryPoints, outfile, bundle: true, format: "esm", platform: "node", plugins: [mutate] });
    if (texts.size > 0) throw new Error(`The simulator never loads ${[...texts.keys()].join(", ")}.`);
    return await import(pathToFileURL(outfile).href);
  } finally {
    rmSync(directory, { recursive: true });
  }
}
