import { expect, test } from "vitest";
import { examine } from "../../src/admin/doctor.ts";
import { systemRuntime } from "../../src/core/runtime.ts";
import { run } from "../../src/records/run.ts";
import { fromNow, site } from "../support/site.ts";

/** The exit status, and the finding on one subject. */
async function verdict(cli, subject) {
  const { status, stdout } = await cli("doctor --json");
  const { ok, findings } = JSON.parse(stdout);
  expect(ok).toBe(status === 0);
  for (const { level, remedy } of findings) if (level !== "ok") expect(remedy).toMatch(/\w/);
  return { status, ...findings.find((finding) => finding.subject === subject) };
}

test("a healthy namespace passes, and is left as it was", async () => {
  const { cli, store } = await site();
  await cli("init");
  const before = await store.list("");
  const { status, stdout } = await cli("doctor");
  expect(status).toBe(0);
  expect(stdout).toMatch(/^ok +store +It answers\.$/m);
  expect(stdout).toMatch(/^ok +layout +It lasts until 2089-09-06T15:47:35.552Z\.$/m);
  expect(stdout).toMatch(/^ok +pool +0 held and 1000 free of 1000\.$/m);
  expect(await store.list("")).toEqual(before);
});

test("a pool that runs short is a warning, and a full one a danger", async () => {
  const { cli, open } = await site();
  await cli("init --leasable 0-4");
  const seen = [];
  for (let held = 1; held <= 5; held++) {
    await open();
    const { status, level } = await verdict(cli, "pool");
    seen.push(`${level} ${status}`);
  }
  expect(seen).toEqual(["ok 0", "ok 0", "ok 0", "warn 0", "danger 1"]);
});

test("a floor that lies ahead is a danger, with its end", async () => {
  const { cli, open } = await site();
  await open({ create: true });
  const { lines } = await cli("fence");
  expect(await verdict(cli, "pool")).toMatchObject({ status: 1, message: expect.stringContaining(lines[0]) });
  expect((await verdict(cli, "grants")).level).toBeUndefined();
});

test.each([
  [400, "ok", /lasts until/],
  [300, "danger", /ends in 300 days/],
  [-1, "danger", /ended at/],
])("a layout that ends in %i days is %s", async (days, level, message) => {
  const { cli, edit } = await site();
  await cli("init");
  const layout = {
    epoch: fromNow(days * 86_400_000 - 2 ** 39),
    tickMs: 1,
    fields: { time: 39, node: 10, sequence: 12 },
  };
  await edit("default/meta", { layout });
  expect(await verdict(cli, "layout")).toMatchObject({ level, message: expect.stringMatching(message) });
});

test("a grant from a clock that ran ahead is traced to its node", async () => {
  const { cli, open } = await site();
  await open({ node: 3, create: true });
  await open({ node: 9, clock: () => Date.now() + 3_600_000 });
  expect(await verdict(cli, "grants")).toMatchObject({
    level: "warn",
    message: expect.stringMatching(/^Node 9 .*reaches\.$/),
  });
});

test("a damaged record is a danger, with its remedy apart", async () => {
  const { cli, edit } = await site();
  await cli("init");
  await edit("default/meta", { floor: "low" });
  expect(await verdict(cli, "namespace")).toMatchObject({
    status: 1,
    message: expect.stringMatching(/"default\/meta" is damaged.*\[STORE_DAMAGED\]$/),
    remedy: expect.stringMatching(/Restore the store/),
  });
});

test.each([
  [4000, "ok"],
  [-6000, "warn"],
  [11_000, "danger"],
  [-11_000, "danger"],
])("a store clock that is off by %i ms is %s, and a check that fails stops no other", async (offsetMs, level) => {
  const { store: plain, open } = await site();
  await open({ create: true });
  const runtime = { ...systemRuntime, wallMs: () => 1_700_000_000_000 };
  const store = { ...plain, now: async () => runtime.wallMs() + offsetMs, diagnose: () => plain.get("no key") };
  const perform = (steps) => run(steps, store, runtime, { timeoutMs: 30_000 });
  const findings = await examine(
    { store, namespace: "default", shape: undefined, maxSkewMs: 10_000, perform },
    runtime,
  );
  expect(findings.slice(0, 4)).toMatchObject([
    { level: "ok" },
    { level: "danger" },
    { subject: "clock", level },
    { subject: "layout" },
  ]);
});
