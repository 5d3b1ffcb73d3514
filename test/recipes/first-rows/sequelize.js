// A program of docs/orms.md. orms.test.ts runs it in the recipe's project.
import { DataTypes, Sequelize } from "sequelize";
import { ids } from "./ids.js";

const sequelize = new Sequelize(process.env.DATABASE_URL, { logging: false });
const Author = sequelize.define("author", {
  id: { type: DataTypes.BIGINT, primaryKey: true, defaultValue: ids.nextString },
  name: DataTypes.TEXT,
});
await sequelize.sync(); // Creates the table.
await ids.ready();

const author = await Author.create({ name: "Ada" });
console.log(author.id);

await ids.close();
await sequelize.close();
