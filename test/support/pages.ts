import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { root } from "./paths.ts";

export const read = (path) => readFileSync(join(root, path), "utf8");

export const filesUnder = (folder, ending) =>
  readdirSync(join(root, folder), { recursive: true })
    .filter((name) => name.endsWith(ending))
    .map((name) => join(folder, name));

/** Not by `filesUnder`, since a recipe that has been tried has its own node_modules. */
export const recipePages = readdirSync(join(root, "recipes"))
  .filter((name) => name !== "README.md")
  .map((name) => join("recipes", name, "README.md"));

export const TUTORIAL = "docs/tutorial.md";
export const MOVING = "docs/moving-a-table.md";
/** The samples of each build on each other, so it has a test of its own. */
export const WALKTHROUGHS = [TUTORIAL, MOVING];

export const manual = ["README.md", "CHANGELOG.md", ...filesUnder("docs", ".md")];

export const pages = [
  ...manual,
  "CONTRIBUTING.md",
  "chaos/README.md",
  "sim/README.md",
  ...filesUnder("examples", ".md"),
  "bench/README.md",
  "recipes/README.md",
  ...recipePages,
];

const BLOCK = /(?:^<!-- (from|run by): (.+?) -->\n+)?^```(\w*).*\n([\s\S]*?)^```$/gm;

/**
 * A page's fenced blocks, each with the paragraph that leads to it. One under a `from` or `run by` comment names the
 * files that answer for it.
 */
export function samplesOf(page) {
  const text = read(page);
  return [...text.matchAll(BLOCK)].map(({ 1: marker, 2: files, 3: language, 4: code, index }) => ({
    place: `${page}:${text.slice(0, index).split("\n").length}`,
    lead: text.slice(0, index).trimEnd().split("\n\n").at(-1),
    before: text.slice(0, index),
    marker,
    files: files?.split(", "),
    language,
    code,
  }));
}

export const proseOf = (page) => read(page).replace(BLOCK, "");
