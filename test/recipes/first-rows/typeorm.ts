// A program of docs/orms.md. orms.test.ts runs it in the recipe's project.
import { Column, DataSource, Entity } from "typeorm";
import { ids } from "./ids.js";
import { FillIds, Identified } from "./typeorm-ids.js";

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
