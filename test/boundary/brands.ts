// Compiled by brands.test.ts against the built package, and never run. Each marked line must fail with that error alone.
import { sValidator } from "@hono/standard-validator";
import type { StandardSchemaV1 } from "@standard-schema/spec";
import { type Branded, createStaticGenerator, layouts, openGenerator } from "graupel";
import { defineEntity, type IdOf } from "graupel/entity";
import { createMask, createTokens } from "graupel/mask";
import { Hono } from "hono";

const orders = layouts.default.brand<"order">();
const users = layouts.default.brand<"user">();
const tokens = createTokens({ prefix: "order", key: "", layout: orders });
const mask = createMask({ key: "", layout: orders });
const generator = await openGenerator({ store: "memory:", layout: orders });

declare function loadOrder(id: Branded<"order">): void;
declare function loadUser(id: Branded<"user">): void;
declare function check<Schema extends StandardSchemaV1>(schema: Schema): StandardSchemaV1.InferOutput<Schema>;

loadOrder(orders.parse("1"));
loadOrder(orders.range(0, 1).min);
loadOrder(generator.next());
loadOrder(await generator.nextAsync());
loadOrder(createStaticGenerator({ node: 1, layout: orders }).next());
loadOrder(check(orders));
loadOrder(check(tokens));
loadOrder(tokens.decode(tokens.encode(generator.next())));
loadOrder(mask.reveal(mask.hide(generator.next())));
BigInt.asIntN(64, generator.next());

loadUser(orders.parse("1")); // TS2345
loadUser(generator.next()); // TS2345
loadUser(check(orders)); // TS2345
loadUser(check(tokens)); // TS2345
loadOrder(1n); // TS2345
loadOrder(layouts.default.parse("1")); // TS2345
loadOrder(generator.next() + 1n); // TS2345
loadOrder(mask.hide(generator.next())); // TS2345
mask.hide(users.parse("1")); // TS2345
tokens.encode(users.parse("1")); // TS2345

new Hono().post("/", sValidator("json", orders), (context) => {
  loadOrder(context.req.valid("json"));
  loadUser(context.req.valid("json")); // TS2345
  return context.body(null);
});

const Order = defineEntity({ prefix: "order", generator, key: () => undefined });
// Its type is its own, whatever the generator's is.
const User = defineEntity({ prefix: "user", generator, plain: true });
declare const userId: IdOf<typeof User>;

loadUser(userId);
loadUser(User.next());
loadOrder(await Order.nextAsync());
loadOrder(Order.decode(Order.encode(Order.next()) satisfies `order_${string}`));
loadOrder(check(Order));
// As Prisma and pg return it.
Order.encode(1n as bigint);
Order.encode("1");

loadOrder(userId); // TS2345
loadUser(Order.next()); // TS2345
loadUser(await Order.nextAsync()); // TS2345
loadUser(Order.decode("")); // TS2345
loadUser(check(Order)); // TS2345
Order.encode(userId); // TS2345
1n satisfies StandardSchemaV1.InferInput<typeof Order>; // TS1360
defineEntity({ prefix: "a", generator }); // TS2345
defineEntity({ prefix: "a", generator, key: "", plain: true }); // TS2345
