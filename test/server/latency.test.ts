import { expect, test } from "vitest";
import { Metrics } from "../../src/server/metrics.ts";

test("a request's duration is shown in seconds, under its protocol", async () => {
  const metrics = new Metrics();
  metrics.answered("resp", performance.now() - 1500);
  const scrape = metrics.collect({ ready: true, idsByFormat: new Map(), sequences: [] });
  const text = await scrape.getSingleMetricAsString("graupel_request_duration_seconds");
  expect(text).toContain('_bucket{le="1",protocol="resp"} 0');
  expect(text).toContain('_bucket{le="5",protocol="resp"} 1');
  expect(text).toContain('_count{protocol="http"} 0');
});
