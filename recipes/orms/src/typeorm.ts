import { Column, DataSource, Entity, JoinTable, ManyToMany, ManyToOne, OneToMany } from "typeorm";
import { FillIds, Identified } from "./typeorm-ids.js";

@Entity()
export class Author extends Identified {
  @Column("text", { unique: true }) name!: string;

  @OneToMany(
    () => Book,
    (book) => book.author,
    { cascade: true },
  )
  books!: Book[];

  @ManyToMany(() => Book, { cascade: true })
  @JoinTable()
  favourites!: Book[];
}

@Entity()
export class Book extends Identified {
  @Column("text") title!: string;
  @ManyToOne(() => Author) author!: Author;
}

export const dataSource = new DataSource({
  type: "postgres",
  url: process.env.DATABASE_URL,
  entities: [Author, Book],
  subscribers: [FillIds],
});

export function addAuthor(name: string, books: { title: string }[]) {
  return dataSource.getRepository(Author).save({ name, books });
}
