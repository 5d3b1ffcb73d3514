import { Module, StandardSchemaValidationPipe } from "@nestjs/common";
import { NestFactory } from "@nestjs/core";
import type { NestExpressApplication } from "@nestjs/platform-express";
import { jsonReplacer } from "graupel/boundary";
import { Database } from "./database.js";
import { HealthController } from "./health.controller.js";
import { UsersController } from "./users.controller.js";

@Module({ controllers: [HealthController, UsersController], providers: [Database] })
class AppModule {}

const app = await NestFactory.create<NestExpressApplication>(AppModule);
app.set("json replacer", jsonReplacer);
app.useGlobalPipes(new StandardSchemaValidationPipe());
app.enableShutdownHooks();
await app.listen(process.env.PORT ?? 3000, process.env.HOST ?? "127.0.0.1");
console.log(`Listening on ${await app.getUrl()}`);
