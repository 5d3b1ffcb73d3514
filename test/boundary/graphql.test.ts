import { GraphQLObjectType, GraphQLScalarType, GraphQLSchema, GraphQLString, graphql, printSchema } from "graphql";
import { expect, test } from "vitest";
import { idScalar } from "../../src/integrations/boundary.ts";
import { refusal } from "../support/errors.ts";

/** No number holds it. */
const ID = 512389598412804097n;

const type = new GraphQLScalarType(idScalar({ name: "OrderId" }));
const fields = {
  seen: { type: GraphQLString, args: { id: { type, defaultValue: ID } }, resolve: (_, { id }) => `${typeof id} ${id}` },
  stored: { type, resolve: (root) => root },
};
const schema = new GraphQLSchema({ query: new GraphQLObjectType({ name: "Query", fields }) });

const byLiteral = (literal) => graphql({ schema, source: `{ seen(id: ${literal}) }` });
const byVariable = (json) =>
  graphql({ schema, source: "query ($id: OrderId) { seen(id: $id) }", variableValues: { id: JSON.parse(json) } });
const returning = (rootValue) => graphql({ schema, source: "{ stored }", rootValue });
const failure = (reason) => [{ message: expect.stringMatching(reason) }];

test.each([
  ["a string literal", () => byLiteral(`"${ID}"`)],
  ["an integer literal", () => byLiteral(ID)],
  ["a string variable", () => byVariable(`"${ID}"`)],
])("a resolver gets the exact bigint of %s", async (_, ask) => {
  expect(await ask()).toEqual({ data: { seen: `bigint ${ID}` } });
});

test.each([
  [`"abc"`, /decimal digits/],
  ["-1", /no sign/],
  ["9223372036854775808", /run from 0 to 9223372036854775807/],
  ...["1.5", "true", "ONE", "[1]", "{ id: 1 }"].map((literal) => [literal, /a string or an integer/]),
])("the literal %s is refused, with the reason", async (literal, reason) => {
  expect((await byLiteral(literal)).errors).toMatchObject(failure(reason));
});

test.each([
  [`${ID}`, /digits are already lost/],
  [`"1e3"`, /decimal digits/],
  ["true", /is not an ID/],
])("the variable %s is refused, with the reason", async (json, reason) => {
  expect((await byVariable(json)).errors).toMatchObject(failure(reason));
});

test.each([ID, `${ID}`, 7])("a resolver's %o goes out as a string", async (id) => {
  expect(JSON.stringify(await returning(id))).toBe(`{"data":{"stored":"${id}"}}`);
});

test("a number that a driver has rounded does not go out", async () => {
  expect((await returning(Number(ID))).errors).toMatchObject(failure(/digits are already lost/));
});

test("a default value is printed with all its digits", () => {
  expect(printSchema(schema)).toContain(`id: OrderId = "${ID}"`);
});

test("the scalar follows its layout", () => {
  const { parseValue } = idScalar({ name: "Small", layout: "safe53" });
  expect(() => parseValue(`${ID}`)).toThrow(refusal("INVALID_ID", /to 9007199254740991/));
});

test.each([undefined, "OrderId", {}, { name: "OrderId", bits: 63 }])("idScalar refuses %j", (options) => {
  expect(() => idScalar(options)).toThrow(refusal("INVALID_ARGUMENT"));
});
