import { defineEntity, MikroORM } from "@mikro-orm/postgresql";
import { ids } from "./ids.js";

const p = defineEntity.properties;
const key = () => p.bigint().primary().autoincrement(false).onCreate(ids.next);

export const Author = defineEntity({
  name: "Author",
  properties: { id: key(), name: p.text().unique(), books: () => p.oneToMany(Book).mappedBy("author") },
});

export const Book = defineEntity({
  name: "Book",
  properties: { id: key(), title: p.text(), author: () => p.manyToOne(Author) },
});

export const orm = MikroORM.initSync({ clientUrl: process.env.DATABASE_URL, entities: [Author, Book] });

export async function addAuthor(name: string, books: { title: string }[]) {
  const em = orm.em.fork();
  const author = em.create(Author, { name });
  for (const { title } of books) em.create(Book, { title, author });
  await em.flush();
  return author;
}
