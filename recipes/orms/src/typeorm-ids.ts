import { type EntitySubscriberInterface, EventSubscriber, type InsertEvent, PrimaryColumn } from "typeorm";
import { ids } from "./ids.js";

export abstract class Identified {
  @PrimaryColumn("bigint") id!: string;
}

@EventSubscriber()
export class FillIds implements EntitySubscriberInterface<Identified> {
  listenTo() {
    return Identified;
  }

  async beforeInsert({ entity }: InsertEvent<Identified>) {
    entity.id ??= String(await ids.nextAsync());
  }
}
