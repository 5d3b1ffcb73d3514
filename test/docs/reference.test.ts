import { existsSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { expect, test } from "vitest";
import { renderManual } from "../../bench/manual/render.ts";
import manifest from "../../package.json" with { type: "json" };
import { GraupelError, layouts } from "../../src/index.ts";
import { filesUnder, manual, pages, proseOf, read } from "../support/pages.ts";
import { root } from "../support/paths.ts";

const all = (text, pattern) => [...new Set([...text.matchAll(pattern)].map(([, found]) => found))].sort();
/** The names in the first column of a text's tables. */
const namesIn = (text) => all(text.match(/^\|[^|]+/gm).join(), /`([\w-]+)`/g);
const linksOf = (page) => all(proseOf(page), /\]\((?!https?:)([^)]+)\)/g);
const sources = filesUnder("src", ".ts")
  .filter((file) => !file.endsWith("core/errors.ts"))
  .map(read)
  .join("\n");

test("the errors page lists every code, and only those that can be thrown, and says which are retryable", () => {
  const codes = all(read("src/core/errors.ts"), /"([A-Z][A-Z_]+)"/g);
  const [, retryable, others] = read("docs/errors.md").split(/^### /m);
  expect(namesIn(retryable + others)).toEqual(codes);
  expect(codes.filter((code) => !sources.includes(`"${code}"`))).toEqual([]);
  expect(namesIn(retryable)).toEqual(codes.filter((code) => new GraupelError(code, "").retryable));
});

test("the errors page lists every event", () => {
  const events = read("docs/errors.md")
    .split(/^## /m)
    .find((section) => section.startsWith("Events"));
  expect(namesIn(events)).toEqual(all(sources, /(?<=BaseEvent<[^>]*)"([a-z-]+)"(?=[^<]*>)/g));
});

test("every metric that the errors page names exists", () => {
  const surface = read("test/surface/surface.txt");
  expect(all(read("docs/errors.md"), /`(graupel_\w+)`/g).filter((name) => !surface.includes(`${name} `))).toEqual([]);
});

test("the figures and the chart are those of the saved results", () => {
  for (const [file, text] of renderManual()) expect(readFileSync(file, "utf8")).toBe(text);
});

test("the README lists every page", () => {
  expect(all(read("README.md"), /\]\((docs\/[\w-]+\.md)/g)).toEqual(filesUnder("docs", ".md").sort());
});

test.each(pages)("every link of %s leads somewhere", (page) => {
  const anchorOf = (heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-");
  const broken = linksOf(page).filter((link) => {
    const [path, anchor] = link.split("#");
    const target = path ? join(dirname(page), path) : page;
    if (!existsSync(join(root, target))) return true;
    return (
      anchor &&
      !all(proseOf(target), /^#+ (.+)$/gm)
        .map(anchorOf)
        .includes(anchor)
    );
  });
  expect(broken).toEqual([]);
});

test("every page that a message or a comment names exists", () => {
  expect(all(sources, /(docs\/[\w-]+\.md|CHANGELOG\.md)/g).filter((page) => !pages.includes(page))).toEqual([]);
});

test.each(manual)("%s links only to files that the package has", (page) => {
  const targets = linksOf(page).map((link) => join(dirname(page), link.split("#")[0] || basename(page)));
  const isShipped = (path) => ["README.md", ...manifest.files].some((entry) => `${path}/`.startsWith(`${entry}/`));
  expect(targets.filter((path) => !isShipped(path))).toEqual([]);
});

test("the manual stays short, and so does its path to production", () => {
  const wordsIn = (some) => some.map(read).join(" ").match(/\S+/g).length;
  expect(wordsIn(manual)).toBeLessThan(25_000);
  expect(
    wordsIn(["README.md", "docs/tutorial.md", "docs/production.md", "docs/restoring.md", "docs/orms.md"]),
  ).toBeLessThan(4000);
});

test.each(manual.filter((page) => page !== "CHANGELOG.md"))("%s names no version of graupel", (page) => {
  expect(all(proseOf(page), /((?:version|graupel|of|from) 0\.\d\b)/gi)).toEqual([]);
});

test.each(manual.filter((page) => !/CHANGELOG|internals/.test(page)))("%s needs no word of the internals", (page) => {
  const prose = proseOf(page).replace(/`[^`]*`|\]\([^)]*\)/g, "");
  expect(all(prose, /\b(terms?|floors?|bars?|barred|spare|grants?|takeovers?|frontier)\b/gi)).toEqual([]);
});

test.each(Object.entries(layouts))("the generator's page has the facts of %s", (name, layout) => {
  const fields = Object.entries(layout.fields).map((field) => field.join(" "));
  const facts = [fields.join(", "), `${layout.tickMs} ms`, layout.epoch.slice(0, 10), layout.end.slice(0, 4)];
  expect(read("docs/generator.md")).toContain(`| \`${name}\` | ${facts.join(" | ")} |`);
});
