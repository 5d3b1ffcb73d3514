// What the Design view says, against what its own command does.
import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { graupel } from "../support/cli.ts";
import { BIN } from "../support/paths.ts";
import { tempDirectory } from "../support/temp.ts";
import { describeInBrowser, FILE } from "./browser.ts";

/** Runs the page's command in an empty folder, with no variable, and gives the flags that name its namespace. */
async function init(command) {
  const cwd = tempDirectory();
  const local = command.replace("npx graupel", `"${process.execPath}" "${BIN}"`);
  await promisify(execFile)("/bin/sh", ["-c", local], { cwd, env: {} });
  return ["--store", join(cwd, "ids"), "--namespace", "orders"];
}

function words(range) {
  if (range === null) return "none";
  const count = (range.last - range.first + 1).toLocaleString("en");
  return count === "1" ? `1 (node ${range.first})` : `${count} (nodes ${range.first}-${range.last})`;
}

describeInBrowser("design", (visit) => {
  test("53 bits leave 29 of 32 nodes to lease", async () => {
    const { shows } = await visit(`${FILE}#design?time=41&node=5&sequence=7`);
    await shows(/32 node numbers.*29 \(nodes 0-28\)\s+Spare\s+1 \(node 29\)\s+Kept for backfill\s+2 \(nodes 30-31\)/s);
  });

  test.each([
    "time=41&node=0&sequence=12",
    "time=41&node=2&sequence=1",
    "time=41&node=3&sequence=9",
    "time=41&node=5&sequence=7",
    "time=41&node=10&sequence=12",
    "time=32&node=24&sequence=7&tickMs=1000",
  ])("with %s, init gives the nodes and the end that are shown, and IDs can be made", async (widths) => {
    const { page, copy } = await visit(`${FILE}#design?epoch=2024-01-01&${widths}`);
    const store = await init(await copy("Copy"));
    const { leasable, spare, backfill, pool, layout } = JSON.parse(
      (await graupel(["nodes", "--json", ...store])).stdout,
    );
    const shown = (name) => page.locator(`dt:text-is("${name}") + dd`).innerText();
    expect(await shown("Leased, one to a process")).toBe(words({ first: leasable.first, last: pool.total - 1 }));
    expect(await shown("Spare")).toBe(words(spare));
    expect(await shown("Kept for backfill")).toBe(words(backfill));
    expect(await shown("Makes IDs until")).toBe(layout.end.slice(0, 10));
    expect((await graupel(["next", ...store])).status).toBe(0);
  });

  test("its link to Inspect reads the IDs of the layout, and its code defines the same layout", async () => {
    const { page, shows, copy } = await visit(`${FILE}#design?epoch=2024-01-01&time=39&node=6&sequence=8&tickMs=10`);
    const store = await init(await copy("Copy"));
    const [id] = (await graupel(["next", ...store])).lines;
    const program = `${await page.locator("pre").last().innerText()}\nconsole.log(layout.decode("${id}").time);`;
    const { stdout } = await promisify(execFile)(process.execPath, ["--input-type=module", "-e", program]);
    expect(Math.abs(Date.parse(stdout.trim()) - Date.now())).toBeLessThan(3_600_000);

    await page.getByRole("link", { name: "Inspect IDs of this layout" }).click();
    await page.getByLabel("ID", { exact: true }).fill(id);
    await shows(new RegExp(`your layout.*?UTC\\s+${stdout.trim()}`, "s"));
  });

  test("the command names the namespace that is typed, and no text that a shell would run", async () => {
    const { page, shows } = await visit(`${FILE}#design`);
    await page.getByLabel("Namespace").fill("events");
    await shows("--namespace events --layout");
    await page.getByLabel("Namespace").fill("a; ls");
    await shows("The namespace must be");
    expect(await page.locator("pre").count()).toBe(0);
  });

  test.each([
    ["design", (page) => page.getByLabel("Tick").press("ArrowDown"), /^Until 27\d\d.*409,600$/],
    ["choose", (page) => page.getByRole("radio").last().check(), /TypeID/],
  ])("on a phone, the answer of %s stays in view as the last control changes", async (view, change, answer) => {
    const { page } = await visit(`${FILE}#${view}`, { viewport: { width: 360, height: 500 } });
    await change(page);
    expect(await page.evaluate("scrollY")).toBeGreaterThan(0);
    const { y, height } = await page.locator(".gist").boundingBox();
    expect(y).toBeGreaterThanOrEqual(0);
    expect(y + height).toBeLessThan(500);
    expect(await page.innerText(".gist")).toMatch(answer);
    if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/${view}-phone.png` });
  });

  test("warns of a layout that ends within ten years", async () => {
    const { shows } = await visit(`${FILE}#design?time=36`);
    await shows(/ends within 10 years.*graupel init/s);
  });

  test("a slider that is dragged away and back gives the others their bits again, even after leaving", async () => {
    const { page, shows } = await visit(`${FILE}#design`);
    const slider = (name) => page.getByRole("slider", { name });
    await slider("time").fill("48");
    await shows("time=48,node=10,sequence=5");
    await page.getByRole("link", { name: "Choose" }).click();
    await page.getByRole("link", { name: "Design" }).click();
    await shows("time=48,node=10,sequence=5");
    await slider("time").fill("41");
    await shows("time=41,node=10,sequence=12");
  });

  test("a second slider starts from the widths that are shown", async () => {
    const { page, shows } = await visit(`${FILE}#design`);
    await page.getByRole("slider", { name: "node" }).fill("23");
    await shows("time=39,node=23,sequence=1");
    await page.getByRole("slider", { name: "sequence" }).fill("2");
    await shows("time=39,node=22,sequence=2");
  });
});
