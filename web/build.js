// Packs the page, and the parts of the library that it uses, into one HTML file.
// Plain JavaScript, since the configurations of the build and of the tests import it.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { buildSync } from "esbuild";

const pathOf = (name) => fileURLToPath(new URL(name, import.meta.url));
const hashOf = (text) => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;

function bundle(entry) {
  const { outputFiles } = buildSync({
    entryPoints: [pathOf(entry)],
    bundle: true,
    minify: true,
    write: false,
    target: ["chrome123", "firefox120", "safari17.5"],
  });
  return outputFiles[0].text.trim();
}

/** @returns {{ html: string, define: Record<string, string> }} the page, and the constants of src/server/page.ts */
export function buildPage() {
  const [script, style] = [bundle("main.ts"), bundle("style.css")];
  const policy = [
    "default-src 'none'",
    `script-src ${hashOf(script)}`,
    `style-src ${hashOf(style)}`,
    "img-src data:",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    // With no policy to make trusted markup, no text can become markup.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
  ].join("; ");
  const parts = {
    policy: `<meta http-equiv="Content-Security-Policy" content="${policy}">`,
    style: `<style>${style}</style>`,
    script: `<script>${script}</script>`,
  };
  const html = readFileSync(pathOf("index.html"), "utf8").replace(/<!-- (\w+) -->/g, (_, name) => parts[name]);
  // The package holds the constant once for each module format, so it is compressed.
  const gzip = gzipSync(html, { level: 9 }).toString("base64");
  return { html, define: { GRAUPEL_PAGE_GZIP: JSON.stringify(gzip), GRAUPEL_PAGE_POLICY: JSON.stringify(policy) } };
}
