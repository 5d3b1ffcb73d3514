// The conformance suite on each network store, against its real server.
import { openStore } from "../../src/stores/open.ts";
import { describeServer } from "../support/servers/suite.ts";
import { SERVER_KINDS } from "../support/servers.ts";
import { PATIENT, testConformance, withParameters } from "../support/stores.ts";

for (const kind of SERVER_KINDS) {
  describeServer(kind, kind, (server) => testConformance(() => openStore(withParameters(server().url, PATIENT))));
}
