import { Injectable, type OnApplicationShutdown, type OnModuleInit } from "@nestjs/common";
import { PrismaPg } from "@prisma/adapter-pg";
import { getGenerator } from "graupel";
import { fillIds } from "graupel/prisma";
import { PrismaClient } from "./generated/client.js";

const adapter = new PrismaPg({ connectionString: process.env.DATABASE_URL });

@Injectable()
export class Database implements OnModuleInit, OnApplicationShutdown {
  readonly ids = getGenerator({ store: process.env.GRAUPEL_STORE });
  readonly prisma = new PrismaClient({ adapter }).$extends(fillIds(this.ids));

  async onModuleInit() {
    await this.ids.ready();
  }

  // Not onModuleDestroy, which Nest calls while requests are still under way.
  async onApplicationShutdown() {
    await this.ids.close();
    await this.prisma.$disconnect();
  }
}
