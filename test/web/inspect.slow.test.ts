// The Inspect view in Chromium, beside real sidecars.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { inspect } from "../../src/inspect/index.ts";
import { graupel } from "../support/cli.ts";
import { BEARER, call, TOKEN } from "../support/serve.ts";
import { describeServer } from "../support/servers/suite.ts";
import { startSidecar } from "../support/sidecar.ts";
import { tempDirectory } from "../support/temp.ts";
import { describeInBrowser, FILE, MARKUP } from "./browser.ts";

const LAYOUT = "epoch=2024-01-01,time=41,rack=6,sequence=16";
const DISCORD_ID = "175928847299117063";

/** A sidecar, one of its IDs, and a pattern for the right reading of that ID. */
async function sidecar({ store = tempDirectory(), layout = LAYOUT, env = {} } = {}) {
  await graupel(["init", "--store", store, "--layout", layout, "--never-used"]);
  const { url, stop } = await startSidecar(["--port", "0", "--store", store], env);
  onTestFinished(() => stop());
  const { id } = (await call(url, "/v1/id", { headers: BEARER })).json;
  const { time } = (await call(url, `/v1/inspect/${id}`, { headers: BEARER })).json;
  return {
    url,
    stop,
    id,
    time,
    reading: new RegExp(`Snowflake, if it has this sidecar's layout.*?UTC\\s+${time}`, "s"),
  };
}

const idBox = (page) => page.getByLabel("ID", { exact: true });

describeInBrowser("inspect", (visit) => {
  async function readsItsOwnIds(store) {
    const { url, id, time, reading } = await sidecar({ store });
    const { page, shows, copy } = await visit(`${url}/`);
    const requests = [];
    page.on("request", (request) => requests.push(request.url()));
    await idBox(page).fill(id);
    await shows(reading);
    expect(requests.join()).not.toContain(id);

    const { hash } = new URL(await copy("Copy link"));
    await (await visit(FILE + hash)).shows(new RegExp(`your layout.*?UTC\\s+${time}.*rack 6 bits`, "s"));
  }

  test("on a file store, the sidecar's layout comes first, and the copied link carries it", () =>
    readsItsOwnIds(tempDirectory()));

  describeServer("postgres", "on PostgreSQL", (server) => {
    test("the sidecar's layout comes first", async () => readsItsOwnIds(await server().freshUrl()));
  });

  test("a sidecar with a token tells its layout only for the token, which then serves Fleet too", async () => {
    const { url, id, reading } = await sidecar({ env: { GRAUPEL_TOKEN: TOKEN } });
    const { page, shows } = await visit(`${url}/#inspect?id=${id}`);
    await shows(/Enter this sidecar's token.*this is a guess/s);
    for (const token of ["not-the-token", TOKEN]) {
      await page.getByLabel("Token").fill(token);
      await page.keyboard.press("Enter");
      await shows(token === TOKEN ? reading : "That is not the token");
    }
    expect(await page.evaluate("location.href + JSON.stringify(history.state)")).not.toContain(TOKEN);
    await page.getByRole("link", { name: "Fleet" }).click();
    await shows("Namespace");
  });

  test("an ID that needs no layout needs no token", async () => {
    const { url } = await sidecar({ env: { GRAUPEL_TOKEN: TOKEN } });
    const { page, shows } = await visit(`${url}/#inspect?id=${DISCORD_ID}`);
    await shows("token");
    await idBox(page).fill("01FWHE4YDGFK1SHH6W1G60EECF");
    expect(await page.innerText("main")).not.toContain("token");
  });

  test("a layout that is chosen overrides the sidecar's", async () => {
    const { url } = await sidecar();
    const { shows } = await visit(`${url}/#inspect?id=${DISCORD_ID}&layout=discord`);
    await shows(/discord layout.*?2016-04-30T11:18:25.796Z/s);
  });

  test("a new ID starts afresh, and the sidecar's reading is listed under any other layout", async () => {
    const { url, id, time, reading } = await sidecar();
    const { page, shows } = await visit(`${url}/`);
    await idBox(page).fill(DISCORD_ID);
    await page.getByLabel("Snowflake layout").selectOption("discord");
    await shows(/Snowflake, discord layout/);
    await idBox(page).fill(id);
    await shows(reading);
    await page.getByLabel("Snowflake layout").selectOption("discord");
    await shows(new RegExp(`discord layout.*another system.*this sidecar's\\s+${time.slice(0, 10)}`, "s"));
  });

  test("a layout that is chosen first stays while its ID is typed", async () => {
    const { page, shows } = await visit(`${FILE}#inspect`);
    await page.getByLabel("Snowflake layout").selectOption("discord");
    await idBox(page).pressSequentially(DISCORD_ID);
    await shows(/Snowflake, discord layout.*?2016-04-30T11:18:25.796Z/s);
  });

  test("a bare number is called a guess, and a link that tells its layout is not", async () => {
    const { page, shows } = await visit(`${(await sidecar()).url}/#inspect?id=${DISCORD_ID}`);
    await shows(/this is a guess.*if it has this sidecar's layout/s);
    await idBox(page).fill("https://x.com/someone/status/1212092628029698048");
    await shows(/Snowflake, twitter layout, as its link.*2019-12-31T19:26:16.771Z/s);
    expect(await page.innerText("main")).not.toContain("guess");
  });

  test("each of several IDs is a link", async () => {
    const { page, shows } = await visit(`${FILE}#inspect`);
    await idBox(page).fill('{"id":"927159814537101312","user_id":42}');
    expect(await page.locator("main li a").allInnerTexts()).toEqual(["927159814537101312", "42"]);
    await page.getByRole("link", { name: "927159814537101312" }).click();
    await shows(/default layout.*?2027-01-02/s);
  });

  test("a UUID is read while the custom layout is not valid", async () => {
    const { shows } = await visit(`${FILE}#inspect?id=017f22e2-79b0-7cc3-98c4-dc0c0c07398f&layout=time=99`);
    await shows("UUID version 7");
  });

  test("a link to another service's post is read with that service's layout, not the sidecar's", async () => {
    const { url } = await sidecar();
    const { page, shows } = await visit(`${url}/`);
    await idBox(page).fill(`https://discord.com/channels/81384788765712384/381887113391505410/${DISCORD_ID}`);
    await shows(new RegExp(`discord layout.*?ID\\s+${DISCORD_ID}\\s+UTC\\s+2016-04-30T11:18:25.796Z`, "s"));
  });

  test.each([
    ["20", "twitter"],
    ["065e5a96-172c-771e-8000-bbac546447e1", undefined],
    ["V1StGXR8_Z5jdHi6B-myT", undefined],
  ])("shows the notes on %s", async (id, layout) => {
    const { shows } = await visit(`${FILE}#inspect?id=${id}&layout=${layout ?? ""}`);
    await shows(inspect(id, { layout }).notes[0].message);
  });

  test("an ID that is too wide for the sidecar's layout is read as another system's", async () => {
    const { url } = await sidecar({ layout: "safe53" });
    const { shows } = await visit(`${url}/#inspect?id=${DISCORD_ID}`);
    await shows(/not from this sidecar, whose IDs have 53 bits.*discord/s);
  });

  test("says so when the sidecar has gone, and still guesses", async () => {
    const { url, stop } = await sidecar();
    const { page, shows } = await visit(`${url}/#generate`);
    await stop();
    await page.getByRole("link", { name: "Inspect" }).click();
    await idBox(page).fill(DISCORD_ID);
    await shows(/did not give its layout.*discord/s);
  });

  test.each([404, 200])("on a static host that answers other paths with %i, speaks of no sidecar", async (status) => {
    const host = createServer(({ url }, response) => {
      response.writeHead(url === "/" ? 200 : status, { "content-type": "text/html" }).end(readFileSync(new URL(FILE)));
    }).listen(0, "127.0.0.1");
    onTestFinished(() => void host.close());
    await once(host, "listening");
    const { page, shows } = await visit(`http://127.0.0.1:${host.address().port}/#inspect?id=${DISCORD_ID}`);
    await shows("this is a guess");
    expect(await page.innerText("main")).not.toContain("sidecar");
  });

  test.each([
    ["epoch=2015-01-01,time=42,worker=5,process=5,sequence=12", /your layout.*?2016-04-30T11:18:25.796Z/s],
    [" --layout epoch=1420070400000, time=42, node=10, sequence=12\n", /your layout.*?2016-04-30T11:18:25.796Z/s],
    ["epoch=2015-01-01,time=42,node=11,sequence=12", "add up to 65"],
    ["discrod", /The layout must be one of default.*discrod/],
    [MARKUP, "<img"],
  ])("the layout %j can be entered, and outlives a reload", async (spelling, text) => {
    const { page, shows } = await visit(`${FILE}#inspect?id=${DISCORD_ID}`);
    await page.getByLabel("Snowflake layout").selectOption("custom");
    await page.getByLabel("Your layout").fill(spelling);
    await shows(text);
    await page.reload();
    await shows(text);
  });
});
