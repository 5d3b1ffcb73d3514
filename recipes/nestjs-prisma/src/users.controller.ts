import { Body, Controller, Get, Inject, NotFoundException, Param, Post } from "@nestjs/common";
import { layouts } from "graupel";
import { z } from "zod";
import { Database } from "./database.js";

const NewUser = z.object({ name: z.string(), posts: z.array(z.object({ title: z.string() })) });
const include = { posts: { orderBy: { id: "asc" } } } as const;

@Controller("users")
export class UsersController {
  constructor(@Inject(Database) private readonly database: Database) {}

  @Post()
  create(@Body({ schema: NewUser }) { name, posts }: z.infer<typeof NewUser>) {
    return this.database.prisma.user.create({ data: { name, posts: { create: posts } }, include });
  }

  @Get(":id")
  async find(@Param("id", { schema: layouts.default }) id: bigint) {
    const user = await this.database.prisma.user.findUnique({ where: { id }, include });
    if (!user) throw new NotFoundException();
    return user;
  }
}
