// A program of docs/orms.md. orms.test.ts runs it in the recipe's project.
import { defineEntity, MikroORM } from "@mikro-orm/postgresql";
import { ids } from "./ids.js";

const p = defineEntity.properties;
const Author = defineEntity({
  name: "Author",
  properties: { id: p.bigint().primary().autoincrement(false).onCreate(ids.next), name: p.text() },
});

const orm = await MikroORM.init({ clientUrl: process.env.DATABASE_URL, entities: [Author] });
await orm.schema.createSchema(); // Creates the table.
await ids.ready();

const em = orm.em.fork();
const author = em.create(Author, { name: "Ada" });
await em.flush();
console.log(String(author.id));

await ids.close();
await orm.close();
