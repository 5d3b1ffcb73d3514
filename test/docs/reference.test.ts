import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { renderManual } from "../../bench/manual/render.ts";
import { GraupelError, layouts } from "../../src/index.ts";
import { filesUnder, pages, proseOf, read } from "../support/pages.ts";
import { root } from "../support/paths.ts";

const all = (text, pattern) => [...new Set([...text.matchAll(pattern)].map(([, found]) => found))].sort();
const sources = filesUnder("src", ".ts")
  .filter((file) => !file.endsWith("core/errors.ts"))
  .map(read)
  .join("\n");

test("the errors page lists every code, and only those that can be thrown, and says which are retryable", () => {
  const codes = all(read("src/core/errors.ts"), /"([A-Z][A-Z_]+)"/g);
  const page = read("docs/errors.md");
  expect(all(page, /^\| `([A-Z_]+)`/gm)).toEqual(codes);
  expect(codes.filter((code) => !sources.includes(`"${code}"`))).toEqual([]);
  const retryable = page.split(/^## /m).find((section) => section.startsWith("Retryable"));
  expect(all(retryable, /^\| `([A-Z_]+)`/gm)).toEqual(codes.filter((code) => new GraupelError(code, "").retryable));
});

test("the errors page lists every event", () => {
  expect(all(read("docs/errors.md"), /^\| `([a-z-]+)`/gm)).toEqual(
    all(sources, /(?<=BaseEvent<[^>]*)"([a-z-]+)"(?=[^<]*>)/g),
  );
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
  const broken = all(proseOf(page), /\]\((?!https?:)([^)]+)\)/g).filter((link) => {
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

test.each(Object.entries(layouts))("the layouts page has the facts of %s", (name, layout) => {
  const fields = Object.entries(layout.fields).map((field) => field.join(" "));
  const { tickMs, epoch, end, idsPerSecond } = layout;
  const facts = [
    fields.join(", "),
    `${tickMs} ms`,
    epoch.slice(0, 10),
    end.slice(0, 4),
    idsPerSecond.toLocaleString("en"),
  ];
  expect(read("docs/layouts.md")).toContain(`| \`${name}\` | ${facts.join(" | ")} |`);
});
