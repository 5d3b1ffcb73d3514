import { Controller, Get, Inject, ServiceUnavailableException } from "@nestjs/common";
import { Database } from "./database.js";

@Controller("health")
export class HealthController {
  constructor(@Inject(Database) private readonly database: Database) {}

  @Get()
  check() {
    const { ready, reason, node } = this.database.ids.status();
    if (!ready) throw new ServiceUnavailableException({ ready, reason });
    return { ready, node };
  }
}
