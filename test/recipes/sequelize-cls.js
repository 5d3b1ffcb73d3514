// Draws three values of a strict sequence, the second in a transaction that every query joins and that rolls back.
import cls from "cls-hooked";
import { openSequence } from "graupel/sequence";
import { sqlStore } from "graupel/stores/sql";
import { Sequelize } from "sequelize";

Sequelize.useCLS(cls.createNamespace("app"));
const sequelize = new Sequelize(process.env.DATABASE_URL, { logging: false });
const query = (text, bind) => sequelize.query(text, { bind, type: "SELECT" });
const store = sqlStore({ dialect: "postgres", query });
const orders = await openSequence({ store, name: "orders", strict: true, create: true, neverUsed: true });

const values = [await orders.next()];
const declined = new Error("The payment was declined.");
try {
  await sequelize.transaction(async () => {
    values.push(await orders.next());
    throw declined;
  });
} catch (error) {
  if (error !== declined) throw error;
}
values.push(await orders.next());
console.log(values.join(" "));

await orders.close();
await sequelize.close();
