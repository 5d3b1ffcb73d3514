import { join } from "node:path";
import type { Sandbox } from "./processes.ts";
import type { Certificate } from "./recipe.ts";

export async function makeCertificate(sandbox: Sandbox, names = "DNS:localhost,IP:127.0.0.1"): Promise<Certificate> {
  const [certFile, keyFile] = [join(sandbox.directory, "cert.pem"), join(sandbox.directory, "key.pem")];
  await sandbox.run([
    ..."openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=graupel-test".split(" "),
    ...["-addext", `subjectAltName=${names}`, "-keyout", keyFile, "-out", certFile],
  ]);
  return { certFile, keyFile };
}
