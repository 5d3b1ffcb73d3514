// A program of docs/orms.md. orms.test.ts runs it in the recipe's project.
import type { EntitySubscriberInterface, InsertEvent } from "typeorm";
import { Column, DataSource, Entity, EventSubscriber, PrimaryColumn } from "typeorm";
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
class Author extends Identified {
  @Column("text") name!: string;
}

const url = process.env.DATABASE_URL;
const dataSource = new DataSource({ type: "postgres", url, entities: [Author], subscribers: [FillIds] });
await dataSource.initialize();
await dataSource.synchronize(); // Creates the table.

const author = await dataSource.manager.save(Author, { name: "Ada" });
console.log(author.id);

await ids.close();
await dataSource.destroy();
