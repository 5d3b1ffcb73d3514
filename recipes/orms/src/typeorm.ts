import {
  Column,
  DataSource,
  Entity,
  type EntitySubscriberInterface,
  EventSubscriber,
  type InsertEvent,
  JoinTable,
  ManyToMany,
  ManyToOne,
  OneToMany,
  PrimaryColumn,
} from "typeorm";
import { ids } from "./ids.js";

abstract class Identified {
  @PrimaryColumn("bigint") id!: string;
}

@EventSubscriber()
class FillIds implements EntitySubscriberInterface<Identified> {
  listenTo() {
    return Identified;
  }

  async beforeInsert({ entity }: InsertEvent<Identified>) {
    entity.id ??= String(await ids.nextAsync());
  }
}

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
