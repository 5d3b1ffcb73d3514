import { expect } from "vitest";

/** What a test reads off the Fleet view, in a page that `visit` opened. */
export function readFleet(page) {
  const row = (node) =>
    page.locator(".grants li").filter({ has: page.locator(".who > b").getByText(`${node}`, { exact: true }) });
  return {
    row,
    /** Waits until a node's row reads so, with each run of white space as one blank. */
    rowShows: (node, text) =>
      expect
        .poll(async () => (await row(node).allInnerTexts()).join().replace(/\s+/g, " "), { timeout: 60_000 })
        .toMatch(text),
    /** Where a mark of a node starts and ends on its time line, in hundredths. Now is at 25. */
    markOf: (node, kind) =>
      row(node)
        .locator(`.mark.${kind}`)
        .evaluate((mark) => {
          const [own, track] = [mark, mark.parentElement].map((element) => element.getBoundingClientRect());
          return [own.left, own.right].map((x) => Math.round((100 * (x - track.left)) / track.width));
        }),
    /** SCREENSHOTS=folder keeps a picture. */
    async capture(name, fullPage = true) {
      const folder = process.env.SCREENSHOTS;
      if (folder) await page.screenshot({ path: `${folder}/fleet-${name}.png`, fullPage });
    },
  };
}
