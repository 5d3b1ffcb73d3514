// A program of docs/orms.md. nestjs-prisma.test.ts runs it in the recipe's project.
import { PrismaPg } from "@prisma/adapter-pg";
import { getGenerator } from "graupel";
import { fillIds } from "graupel/prisma";
import { PrismaClient } from "./generated/client.js";

const ids = getGenerator({ store: process.env.GRAUPEL_STORE });
const adapter = new PrismaPg({ connectionString: process.env.DATABASE_URL });
const prisma = new PrismaClient({ adapter }).$extends(fillIds(ids));

const user = await prisma.user.create({ data: { name: "Ada" } });
console.log(String(user.id));

await ids.close();
await prisma.$disconnect();
