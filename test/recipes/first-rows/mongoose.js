// A program of docs/orms.md. orms.test.ts runs it in the recipe's project.
import { createConnection, Schema } from "mongoose";
import { ids } from "./ids.js";

const connection = createConnection(process.env.MONGODB_URL, { useBigInt64: true });
const Author = connection.model("Author", new Schema({ _id: { type: BigInt, default: ids.next }, name: String }));
await ids.ready();

const author = await Author.create({ name: "Ada" });
console.log(String(author._id));

await ids.close();
await connection.close();
