import { Ajv2020 } from "ajv/dist/2020.js";
import { expect, test } from "vitest";
import { createTokens } from "../../src/mask/index.ts";
import { createRoutes } from "../../src/server/http/routes.ts";
import { manualClock } from "../../src/testing/index.ts";
import { countingKey } from "../support/mask-keys.ts";
import { serve } from "../support/serve.ts";

const key = countingKey();
const SAMPLES = {
  ids: ["1", "2"],
  tokens: ["1", "2"].map(createTokens({ prefix: "a", key }).encode),
  name: "orders",
  id: "512389598412804096",
  count: 2,
  format: "typeid",
  prefix: "a",
  scope: "a",
  layout: "twitter",
};

async function described(options) {
  const server = await serve({ sequences: { orders: "block" }, maxNewScopes: 1, key, ...options });
  const document = (await server.call("/openapi.json")).json;
  // Closed, so that a field which the document leaves out fails too.
  const components = JSON.parse(JSON.stringify(document.components), (_, schema) =>
    schema?.properties ? { ...schema, additionalProperties: false } : schema,
  );
  const ajv = new Ajv2020({ strict: false });
  function conforms({ responses }, { status, headers, json, text }) {
    const { schema } = (responses[status] ?? responses.default).content[headers["content-type"].split(";")[0]];
    expect(ajv.validate({ ...schema, components }, json ?? text) || ajv.errorsText()).toBe(true);
    return status;
  }
  return { ...server, document, conforms };
}

test("the document names exactly the paths that are routed", async () => {
  const { document } = await described();
  const routed = createRoutes({}).map(({ path }) => path);
  expect(Object.keys(document.paths).sort()).toEqual(routed.sort());
});

test("every operation takes what the document says, and answers as it says, in each media type", async () => {
  const { document, call, conforms } = await described();
  const pick = (names) => Object.fromEntries(names.map((name) => [name, SAMPLES[name]]));
  let calls = 0;
  for (const [template, { parameters: shared = [], ...operations }] of Object.entries(document.paths)) {
    for (const operation of Object.values(operations)) {
      const inQuery = [...shared, ...(operation.parameters ?? [])].filter((parameter) => parameter.in === "query");
      const path = `${template.replace(/\{(\w+)\}/, (_, name) => SAMPLES[name])}?${new URLSearchParams(pick(inQuery.map(({ name }) => name)))}`;
      const fields = operation.requestBody?.content["application/json"].schema.properties;
      for (const accept of Object.keys(operation.responses[200].content)) {
        const reply = await call(path, {
          headers: { accept },
          body: fields && JSON.stringify(pick(Object.keys(fields))),
        });
        expect([path, conforms(operation, reply), reply.headers["content-type"].split(";")[0]]).toEqual([
          path,
          200,
          accept,
        ]);
        calls++;
      }
    }
  }
  expect(calls).toBe(32);
});

test.each([
  ["20?layout=twitter", "before-snowflake"],
  ["V1StGXR8_Z5jdHi6B-myT", "maybe-nanoid"],
  [encodeURIComponent("https://x.com/TwitterAPI/status/1050118621198921728?s=20"), "other-layout"],
])("the inspection of %s has the note %s, as the document says", async (id, code) => {
  const { document, call, conforms } = await described();
  const reply = await call(`/v1/inspect/${id}`);
  expect(conforms(document.paths["/v1/inspect/{id}"].get, reply)).toBe(200);
  expect(reply.json.notes.at(-1).code).toBe(code);
});

test.each(["017f22e2-79b0-7cc3-98c4-dc0c0c07398f", "user_01h455vb4pex5vsknk084sn02q", "507f1f77bcf86cd799439011"])(
  "the inspection of %s is as the document says",
  async (id) => {
    const { document, call, conforms } = await described();
    expect(conforms(document.paths["/v1/inspect/{id}"].get, await call(`/v1/inspect/${id}`))).toBe(200);
  },
);

test("refusals are as the document says", async () => {
  const clock = manualClock();
  const { document, call, conforms } = await described({ clock });
  const operation = document.paths["/v1/ids"].get;
  expect(conforms(operation, await call("/v1/ids"))).toBe(400);
  expect(conforms(operation, await call("/v1/ids", { headers: { padding: "x".repeat(17_000) } }))).toBe(431);
  await call("/v1/id");
  clock.advance(-5000);
  expect(conforms(operation, await call("/v1/ids?count=1"))).toBe(503);
});
