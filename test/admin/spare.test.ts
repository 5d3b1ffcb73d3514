import { expect, test } from "vitest";
import { site } from "../support/site.ts";

const range = (first, last) => ({ first, last });

test.each([
  ["", range(1000, 1007)],
  [" --layout safe53", range(29, 29)],
  [" --leasable 0-7", range(7, 7)],
  [" --leasable 0-6", null],
  [" --spare 100", range(908, 1007)],
  [" --spare 992-1007", range(992, 1007)],
  [" --spare none", null],
])("init%s makes the spare nodes %o", async (flags, spare) => {
  const { cli, report } = await site();
  await cli(`init${flags}`);
  expect((await report()).spare).toEqual(spare);
});

test("init changes the spare nodes of a namespace that exists, and leaves them without the flag", async () => {
  const { cli, report } = await site();
  await cli("init");
  expect((await cli("init --spare 16")).stderr).toMatch(/has its new settings/);
  await cli("init");
  expect(await report()).toMatchObject({ spare: range(992, 1007), pool: { total: 992 } });
});

test.each(["1008", "0-7", "1000-1023", "many"])("init refuses --spare %s", async (spare) => {
  const { cli } = await site();
  expect(await cli(`init --spare ${spare}`)).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/--spare must be/),
  });
});

test("nodes and doctor show short grants, and who takes them", async () => {
  const { cli, open } = await site();
  await cli("init --leasable 0-1 --spare 1");
  await cli("next --on-demand");
  expect((await cli("nodes")).stdout).toMatch(/^1 +short grant, on demand/m);
  expect((await cli("doctor")).stdout).toMatch(/^ok +short grants +Some were taken on demand/m);
  await open();
  await open();
  expect((await cli("nodes")).stdout).toMatch(/^1 +short grant, no node free/m);
  expect((await cli("doctor")).stdout).toMatch(/^warn +short grants +.*has no node of its own/m);
});

test("nodes and doctor show a lease that has run out and may lag", async () => {
  const { cli, open } = await site();
  await cli("init");
  const stoppedAtMs = Date.now() - 600_000;
  await open({ node: 3, maxLagMs: 3_600_000, clock: () => stoppedAtMs });
  expect((await cli("nodes")).stdout).toMatch(/^3 +expired, may lag by 60 min/m);
  expect((await cli("doctor")).stdout).toMatch(/^warn +lag +.*node 3 mints IDs that lag by over 5 min/m);
});
