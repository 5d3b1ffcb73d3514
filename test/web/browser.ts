import { chromium } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { findProgram } from "../support/servers/processes.ts";
import { describeUnless } from "../support/servers/suite.ts";

export const FILE = new URL("../../dist/page.html", import.meta.url).href;
export const MARKUP = `<img src=x onerror="document.title='run'">`;

/** A suite with a Chromium of its own, whose tests open pages with `visit`. */
export function describeInBrowser(name, define) {
  describeUnless(findProgram("chromium") ? undefined : "chromium", name, () => {
    let browser;
    beforeAll(async () => {
      browser = await chromium.launch({ executablePath: findProgram("chromium"), args: ["--disable-quic"] });
    });
    afterAll(() => browser?.close());

    /** Fails the test on a script error, a breach of the policy, or a request to anywhere else. */
    async function visit(url, options) {
      const context = await browser.newContext({
        timezoneId: "Asia/Tokyo",
        locale: "en-GB",
        permissions: ["clipboard-read", "clipboard-write"],
        offline: url.startsWith("file:"),
        ...options,
      });
      const page = await context.newPage();
      const faults = [];
      page.on("pageerror", (error) => faults.push(error.message));
      page.on("console", (message) => /Policy|Trusted/.test(message.text()) && faults.push(message.text()));
      page.on("request", (request) => request.url().startsWith(url.split("#")[0]) || faults.push(request.url()));
      onTestFinished(async () => {
        await context.close();
        expect(faults).toEqual([]);
      });
      await page.goto(url);
      const shows = (text) => expect.poll(() => page.innerText("main"), { timeout: 30_000 }).toMatch(text);
      async function copy(name, nth = 0) {
        await page.getByRole("button", { name, exact: true }).nth(nth).click();
        await shows("Copied");
        return page.evaluate("navigator.clipboard.readText()");
      }
      return { page, shows, copy };
    }

    define(visit);
  });
}
