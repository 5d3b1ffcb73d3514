// What all network stores promise of logins, deadlines and crashes, each against its real server.
import { expect, onTestFinished, test } from "vitest";
import { refusal } from "../support/errors.ts";
import { freePort } from "../support/servers/ports.ts";
import { describeServer, describeUnless, testServer } from "../support/servers/suite.ts";
import { ALL_KINDS, missingProgram, SERVER_KINDS } from "../support/servers.ts";
import {
  carries,
  failureOf,
  open,
  PASSWORD,
  PATIENT,
  proxyTo,
  runWithStore,
  withLogin,
  withParameters,
} from "../support/stores.ts";
import { eventually } from "../support/time.ts";

const SHORT = { timeoutMs: 500 };

for (const kind of ALL_KINDS) {
  describeServer(kind, kind, (server) => {
    test("a store that was never written reads as empty, and racing first writes have one winner", async () => {
      const url = await server().freshUrl();
      const stores = await Promise.all(Array.from({ length: 8 }, () => open(url)));
      for (const store of stores) {
        expect([await store.get("a/b"), await store.list(""), await store.swap("a/b", "x", "y")]).toEqual([
          undefined,
          [],
          false,
        ]);
      }
      const wins = await Promise.all(stores.map((store, n) => store.swap("a/b", undefined, `${n}\0`)));
      expect(wins.filter(Boolean)).toHaveLength(1);
      expect(await stores[0].list("")).toEqual([{ key: "a/b", value: `${wins.indexOf(true)}\0` }]);
    });

    test("a durable server has no danger, and diagnosing it writes nothing", async () => {
      const store = await open(await server().freshUrl());
      const findings = await store.diagnose();
      expect(findings).toContainEqual(expect.objectContaining({ subject: "durability" }));
      expect(findings.filter(({ level, remedy }) => level === "danger" || (level === "warn" && !remedy))).toEqual([]);
      expect(await store.list("")).toEqual([]);
    });

    test("acknowledged writes outlive kill -9, and the store reconnects by itself", async () => {
      const store = await open(await server().freshUrl());
      for (let n = 0; n < 50; n++) await store.swap("a", n === 0 ? undefined : `${n - 1}`, `${n}`);
      await server().kill();
      await expect(store.get("a")).rejects.toEqual(refusal("STORE_UNAVAILABLE"));
      await server().restart();
      expect(await store.get("a")).toBe("49");
      await server().restart();
      expect(await store.get("a")).toBe("49");
    });

    test("on a frozen server each call ends by its deadline, its signal or close", async () => {
      const url = await server().freshUrl();
      const [hasty, patient] = [await open(url, SHORT), await open(url)];
      await patient.swap("a", undefined, "x");
      await eventually(() => hasty.get("a"));
      server().freeze();
      onTestFinished(() => server().thaw());
      const calls = [hasty.get("a"), hasty.list(""), hasty.swap("b", undefined, "y"), hasty.now(), hasty.diagnose()];
      for (const error of await Promise.all(calls.map(failureOf))) {
        expect(error).toEqual(refusal("STORE_UNAVAILABLE", /127\.0\.0\.1:\d+ did not answer within 500 ms/));
      }
      await expect(patient.get("a", { signal: AbortSignal.timeout(50) })).rejects.toEqual(refusal("ABORTED"));
      const pending = failureOf(patient.get("a"));
      await patient.close();
      expect(await pending).toEqual(refusal("CLOSED"));
      server().thaw();
      expect(await eventually(() => hasty.get("a"))).toBe("x");
    });

    test("a connection that went silent is dropped for a new one", async () => {
      const proxy = await proxyTo(await server().freshUrl());
      const store = await open(proxy.url, SHORT);
      await eventually(() => store.get("a"));
      proxy.blackhole();
      await expect(store.get("a")).rejects.toEqual(refusal("STORE_UNAVAILABLE"));
      proxy.restore();
      await eventually(() => store.get("a"));
      await store.close();
      await eventually(() => expect(proxy.connections()).toBe(0));
    });

    test("a swap whose reply is lost rejects, is not sent again, and can be read back", async () => {
      const proxy = await proxyTo(await server().freshUrl());
      const store = await open(proxy.url);
      await store.swap("a", undefined, "first");
      const dropped = proxy.dropReply(carries("the second"));
      await expect(store.swap("a", "first", "the second")).rejects.toEqual(refusal("STORE_UNAVAILABLE"));
      await dropped;
      expect(await store.get("a")).toBe("the second");
    });

    test.each(["await store.close();", ""])("a process ends by itself after its last call and %j", async (ending) => {
      const body = `await store.swap("a", undefined, "x"); console.log(await store.get("a")); ${ending}`;
      const url = withParameters(await server().freshUrl(), PATIENT);
      expect(await runWithStore(url, body)).toEqual({ stdout: "x\n", stderr: "" });
    });

    test("a process outlives its server's death, waits out a frozen one, and then ends", async () => {
      const url = withParameters(await server().freshUrl(), { timeoutMs: 1000 });
      const running = runWithStore(
        url,
        `const cue = () => new Promise((go) => (console.log("waiting"), process.stdin.once("data", go)));
        const connect = () => store.get("a").catch(connect);
        await connect(); await cue(); await connect(); await cue();
        process.stdin.destroy();
        for (const call of ["now", "diagnose"]) console.log(await store[call]().catch((error) => error.code));
        await store.close();`,
      );
      onTestFinished(() => server().thaw());
      for (const fault of [() => server().restart(), () => server().freeze()]) {
        await Promise.race([running, new Promise((go) => running.child.stdout.once("data", go))]);
        await fault();
        running.child.stdin.write("go");
      }
      expect(await running).toEqual({ stdout: "waiting\nwaiting\nSTORE_UNAVAILABLE\nSTORE_UNAVAILABLE\n", stderr: "" });
    });

    // A platform's own tests have its logins, and its smaller pages.
    if (!SERVER_KINDS.includes(kind)) return;

    test("a list spans pages, and holds every write that came before the call", async () => {
      const store = await open(await server().freshUrl());
      await Promise.all(Array.from({ length: 4100 }, (_, n) => store.swap(`a/${n}`, undefined, `${n}`)));
      const entries = await store.list("a/");
      expect(new Set(entries.map(({ key }) => key)).size).toBe(4100);
      expect(entries.filter(({ key, value }) => key === `a/${value}`)).toHaveLength(4100);
    });

    test("a port where nothing listens is named, and the password is not", async () => {
      const port = await freePort();
      const store = await open(withLogin(server().url, "app", PASSWORD).replace(`:${server().port}`, `:${port}`));
      const error = await failureOf(store.get("a"));
      expect(error).toEqual(refusal("STORE_UNAVAILABLE", new RegExp(`at 127.0.0.1:${port}: .*ECONNREFUSED`)));
    });
  });
}

for (const kind of SERVER_KINDS) {
  describeUnless(missingProgram(kind), `${kind} with a password and TLS`, () => {
    test("serves the right password and authority, and denies a wrong or a missing one", async () => {
      const { url } = await testServer(kind, { password: PASSWORD, tls: true });
      const store = await open(url);
      expect(await store.swap("a", undefined, "x")).toBe(true);
      expect(await (await open(url.replace("127.0.0.1", "localhost"))).get("a")).toBe("x");
      expect(await store.diagnose()).not.toContainEqual(expect.objectContaining({ level: "danger" }));
      expect(await runWithStore(withParameters(url, PATIENT), `console.log(await store.get("a"))`)).toEqual({
        stdout: "x\n",
        stderr: "",
      });

      const wrongPassword = await open(url.replace("hunter2", "hunter22"));
      expect(await failureOf(wrongPassword.get("a"))).toEqual(refusal("STORE_DENIED", /password/));
      const noPassword = await open(url.replace(/:hunter2[^@]*/, ""));
      expect(await failureOf(noPassword.swap("a", "x", "y"))).toEqual(refusal("STORE_DENIED", /password/));
      const unknownAuthority = await open(url.replace(/\?.*/, "?tls=true"));
      expect(await failureOf(unknownAuthority.get("a"))).toEqual(refusal("STORE_DENIED", /tlsCa/));
    });

    test("refuses a certificate that is for another host", async () => {
      const { url } = await testServer(kind, { tls: "DNS:localhost" });
      expect(await failureOf((await open(url)).get("a"))).toEqual(refusal("STORE_DENIED", /host name/));
    });
  });
}
