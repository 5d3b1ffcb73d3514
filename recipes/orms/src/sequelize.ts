import { DataTypes, Sequelize } from "sequelize";
import { ids } from "./ids.js";

export const sequelize = new Sequelize(process.env.DATABASE_URL ?? "", { logging: false });

const key = () => ({ type: DataTypes.BIGINT, primaryKey: true, defaultValue: ids.nextString });

export const Author = sequelize.define("author", { id: key(), name: { type: DataTypes.TEXT, unique: true } });
export const Book = sequelize.define("book", { id: key(), title: DataTypes.TEXT });
Author.hasMany(Book);

export function addAuthor(name: string, books: { title: string }[]) {
  return Author.create({ name, books }, { include: Book });
}
