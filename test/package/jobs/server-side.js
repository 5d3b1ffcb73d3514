// What a runtime with files and sockets must do as well.
import { openGenerator } from "graupel";
import { openBackfill } from "graupel/backfill";
import { createClient } from "graupel/client";
import { nodeFromHost } from "graupel/host";
import { openSequence } from "graupel/sequence";
import { openServer } from "graupel/server";
import { openStore } from "graupel/stores";
import { createTestGenerator } from "graupel/testing";
import { draw, rises, job as storelessJob } from "./storeless.js";

async function using(opening, use) {
  const resource = await opening;
  try {
    return await use(resource);
  } finally {
    await resource.close();
  }
}

/** Each check's name, with whether it held. `store` is a URL or a path. */
export async function job(store) {
  const place = { store, create: true, neverUsed: true };
  const restart = () => using(openGenerator({ ...place, node: 3 }), (ids) => draw(() => ids.next()));
  const interval = { name: "orders", from: "2022-01-01", to: "2022-01-02" };
  const serve = (use) => using(openServer({ ...place, port: 0 }), use);
  return {
    ...(await storelessJob()),
    restart: rises([...(await restart()), ...(await restart())]),
    store: await using(openStore(store), async (opened) => (await opened.list("default/node/")).length === 1),
    sequence: rises(await using(openSequence({ ...place, name: "orders" }), (numbers) => numbers.nextMany(5000))),
    backfill: rises(await using(openBackfill({ ...place, ...interval }), (old) => draw(() => old.at("2022-01-01")))),
    sidecar: rises(await serve(({ url }) => using(createClient({ urls: [url] }), (ids) => ids.nextMany(1000)))),
    host: nodeFromHost({ from: "ordinal", hostname: "orders-3" }).node === 3,
    testing: new Set([createTestGenerator(), createTestGenerator()].map((ids) => ids.next())).size === 1,
  };
}
