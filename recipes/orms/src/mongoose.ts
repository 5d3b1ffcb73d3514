import { createConnection, Schema } from "mongoose";
import { ids } from "./ids.js";

export const connection = createConnection(process.env.MONGODB_URL ?? "", { useBigInt64: true });

const _id = { type: BigInt, default: ids.next };

export const Book = connection.model("Book", new Schema({ _id, title: String }));
export const Author = connection.model(
  "Author",
  new Schema({ _id, name: String, books: [{ type: BigInt, ref: "Book" }] }),
);

export async function addAuthor(name: string, books: { title: string }[]) {
  const inserted = await Book.insertMany(books);
  return Author.create({ name, books: inserted.map((book) => book._id) });
}
