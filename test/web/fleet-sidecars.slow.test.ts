// Real sidecars in real time, as the Fleet view, `graupel nodes`, `doctor` and the metrics see them.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { graupel } from "../support/cli.ts";
import { openWatched, report, succeed } from "../support/operator.ts";
import { startReplicatedPostgres } from "../support/replication/postgres.ts";
import { describeUnless } from "../support/servers/suite.ts";
import { missingProgram } from "../support/servers.ts";
import { startSidecar } from "../support/sidecar.ts";
import { patient } from "../support/stores.ts";
import { tempDirectory } from "../support/temp.ts";
import { EVENTUALLY } from "../support/time.ts";
import { describeInBrowser } from "./browser.ts";
import { readFleet } from "./fleet-support.ts";

async function start(store, node, port = "0", ...flags) {
  const sidecar = await startSidecar(["--store", store, "--port", port, "--node", `${node}`, ...flags]);
  onTestFinished(async () => void (await sidecar.stop("SIGKILL")));
  return sidecar;
}

/** A server keeps the pool's figures for a minute after its first scrape. */
async function poolMetrics({ url }) {
  return (await (await fetch(`${url}/metrics`)).text()).match(/^graupel_pool_(held|expired|free)_nodes .*/gm).join();
}

describeInBrowser("the Fleet view of real sidecars", (visit) => {
  test("on a file store, idle ones are held, a killed one is expired, and a stopped one has just closed", async () => {
    const store = tempDirectory();
    await succeed("init", store);
    const sidecars = [await start(store, 0), await start(store, 1), await start(store, 2)];
    const doctor = async () => (await graupel(["doctor", "--store", store])).stdout.replace(/\s+/g, " ");
    // Twice the reserve and more, in which nobody asks for an ID.
    await sleep(5000);
    const { page, shows } = await visit(`${sidecars[0].url}/#fleet`);
    const { rowShows, capture } = readFleet(page);
    await shows(/IDs are flowing from this sidecar\.\n.*Held\s+3\s+Free\s+997/s);
    await capture("idle");
    // On a busy machine a renewal can be late, and its node is then expired for a moment.
    await expect.poll(() => succeed("nodes", store), EVENTUALLY).toMatch(/^pool +3 held and 997 free of 1000$/m);
    await expect.poll(doctor, EVENTUALLY).toContain("3 held and 997 free of 1000.");
    await expect
      .poll(() => poolMetrics(sidecars[0]), EVENTUALLY)
      .toMatch(/free_nodes 997,.*held_nodes 3,.*expired_nodes 0/);

    await sidecars[2].stop("SIGKILL");
    await rowShows(2, /expired [\d.]+ m?s ago/);
    await expect.poll(() => succeed("nodes", store), EVENTUALLY).toMatch(/^0 +held, .*\n1 +held, .*\n2 +expired /m);
    await expect.poll(doctor, EVENTUALLY).toContain("2 held and 998 free of 1000. Of the free ones, 1 expired");
    await expect
      .poll(() => poolMetrics(sidecars[1]), EVENTUALLY)
      .toMatch(/free_nodes 998,.*held_nodes 2,.*expired_nodes 1/);

    await sidecars[1].stop();
    await rowShows(1, /closed [\d.]+ m?s ago/);
    await capture("killed-and-closed");
    await sidecars[0].stop();
    await shows(/Stale: this is the fleet as of .* The server does not answer/);
    await capture("stale");

    await start(store, 0, new URL(sidecars[0].url).port);
    await shows("Live");
  });

  test("through a fence, it says when a new process gets IDs, and then what is true after the wait", async () => {
    const store = tempDirectory();
    await succeed("init", store, "--max-reserve-ms", "15000");
    const { page, shows } = await visit(`${(await start(store, 0)).url}/#fleet`, {
      viewport: { width: 360, height: 700 },
    });
    const { capture } = readFleet(page);
    await shows("Live");
    await succeed("fence", store, "--margin-ms", "15000");
    const { spareFloor } = await report(store);
    await shows(`An operator has fenced the store, so a process that starts now gets no IDs until ${spareFloor}`);
    await capture("fence-phone");
    await succeed("resume", store, "--skip", "0");
    await expect
      .poll(() => page.innerText(".headline"), { timeout: 90_000 })
      .toBe("IDs are flowing from this sidecar.");
    expect(await page.innerText(".grants")).not.toMatch(/fenced|no node free/);
  });

  describeUnless(missingProgram("postgres"), "on PostgreSQL", () => {
    test("a takeover's bar shows, the idle holder keeps its node, and a newcomer gets a spare one", async () => {
      const pair = await startReplicatedPostgres();
      onTestFinished(() => pair.stop());
      const store = patient(pair.url);
      // The spare nodes' bar must outlast several of the page's refreshes, which are 5 s apart.
      await succeed("init", store, "--never-used", "--takeover-margin-ms", "25000");
      await succeed("reserve", store, "--for", "billing");
      const sidecar = await start(store, 0, "0", "--reserve-ms", "300000");
      await (await start(store, 1)).stop();
      const { page, shows } = await visit(`${sidecar.url}/#fleet`);
      const { rowShows, capture } = readFleet(page);
      await shows(/IDs are flowing from this sidecar\.\n.*Held\s+1\s/s);

      await pair.caughtUp();
      await pair.failOver();
      await expect.poll(async () => (await report(store)).barredBy, EVENTUALLY).toBe("takeover");
      const { floor, spareFloor } = await report(store);
      await shows(`The store may have lost writes, so a process that starts now gets no IDs until ${spareFloor}`);
      await shows(/IDs are flowing from this sidecar.*graupel resume --namespace default --skip N/s);
      await rowShows(0, /held [\d.]+ min left/);
      await rowShows(1, /closed .* ago, free in [\d.]+ min/);
      await capture("takeover");

      const { ids } = await openWatched({ store });
      await rowShows(ids.layout.decode(ids.next()).node, /spare .* short grant .*, no node free/);
      await shows(`still gets IDs, but shares a spare node until ${floor}`);
      await capture("takeover-short-grants");
    });
  });
});
