import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { inspect } from "../../src/inspect/index.ts";
import { refusal } from "../support/errors.ts";

const ID = "175928847299117063";
const GUILD = "81384788765712384";
const CHANNEL = "381887113391505410";
const TWEET = "1050118621198921728";
const TOOT = "103270115826048975";
const UUID = "018bcfe5-6800-7000-8000-000000000001";
const ULID = "01FWHE4YDGFK1SHH6W1G60EECF";
const OBJECT_ID = "507f1f77bcf86cd799439011";
const NANOID = "V1StGXR8_Z5jdHi6B-myT";

test.each([
  [`"id": "${ID}",`, ID],
  [`{"id":${ID},"id_str":"${ID}","likes":12,"at":1700000000000,"score":0.123456789012345678,"w":1.0}`, ID],
  [`{"text":"${"word ".repeat(700)}\\n${ID}"}`, ID],
  [`  - id: ${ID} # the parent`, ID],
  [`- ${ID}`, ID],
  [`2024-01-31T09:00:00.123Z INFO pid=4242 paid=1 order=${ID} took=15ms`, ID],
  [`{ orderId: ${ID}n }`, ID],
  [`order-${ID}`, ID],
  [`photo.${ID}.jpg`, ID],
  [`q=from%20${ID}`, ID],
  [`https://shop.example/orders/${ID}/items?page=2#top`, ID],
  [`https://shop.example/order?id=${ID}&page=2`, ID],
  [`https://blog.example/My-Great-Post-of-2024/${ID}`, ID],
  ["user_id=42", "42"],
  [`{\\"ID\\":\\"42\\"}`, "42"],
  ["id: 0x2a", "42"],
  [`_id: ObjectId("${OBJECT_ID}"),`, OBJECT_ID],
  [`{"_id":{"$oid":"${OBJECT_ID}"}}`, OBJECT_ID],
  [`new ObjectId('${OBJECT_ID}')`, OBJECT_ID],
  [`guid = {${UUID.toUpperCase()}}`, UUID],
  [`<id>urn:uuid:${UUID}</id>`, UUID],
  [`${UUID}.png`, UUID],
  [`${UUID} GET /health`, UUID],
  [`session_${UUID}`, UUID],
  [`https://social.example/@ana/statuses/${ULID}`, ULID],
  [`owner: user_${ULID.toLowerCase()}`, `user_${ULID.toLowerCase()}`],
  [`"id": "${NANOID}"`, NANOID],
])("the ID is found in text %#", (text, id) => {
  expect(inspect(text)).toEqual(inspect(id));
});

describe("a link or a mention", () => {
  test.each([
    [`https://twitter.com/TwitterAPI/status/${TWEET}`, "twitter", TWEET],
    [`https://x.com/TwitterAPI/status/${TWEET}/photo/1?s=20&t=AbCdEfGh0123456789_-xy`, "twitter", TWEET],
    [`mobile.twitter.com/i/web/status/${TWEET}`, "twitter", TWEET],
    [`see <https://twitter.com/#!/TwitterAPI/statuses/${TWEET}>.`, "twitter", TWEET],
    ["https://x.com/jack/status/20", "twitter", "20"],
    [`https://discord.com/users/${ID}`, "discord", ID],
    ...["@", "@!", "@&", "#", ":wave:", "a:wave:"].map((mark) => [`<${mark}${ID}>`, "discord", ID]),
    [`https://mastodon.social/@Gargron/${TOOT}?x=1`, "mastodon", TOOT],
    [`https://social.example/@Gargron@mastodon.social/${TOOT}`, "mastodon", TOOT],
    [`https://mastodon.social/users/Gargron/statuses/${TOOT}`, "mastodon", TOOT],
  ])("tells the layout: %s", (text, layout, id) => {
    const named = inspect(id, { layout });
    const { kind, id: _, notes, ...reading } = named;
    expect(inspect(text)).toEqual({ kind, id, notes, readings: [{ layout, ...reading }] });
    expect(inspect(text, { layout })).toEqual(named);
  });

  test("yields to a layout that is named, with a note", () => {
    expect(inspect(`<@${ID}>`, { layout: "default" })).toEqual({
      ...inspect(ID, { layout: "default" }),
      notes: [{ code: "other-layout", message: expect.stringContaining('"discord"') }],
    });
  });

  test("of another site tells no layout", () => {
    expect(inspect(`https://netflix.com/a/status/${TWEET}`)).toEqual(inspect(TWEET));
  });
});

describe("of several IDs", () => {
  test.each([
    `https://discord.com/channels/${GUILD}/${CHANNEL}/${ID}`,
    `<https://ptb.discord.com/channels/${GUILD}/${ID}?around=${CHANNEL}>`,
  ])("a link gives the last in its path, and names the others: %s", (link) => {
    expect(inspect(link)).toMatchObject({
      id: ID,
      readings: [{ layout: "discord", time: "2016-04-30T11:18:25.796Z" }],
      notes: [{ code: "several-ids", message: expect.stringContaining(`"${GUILD}", "${CHANNEL}"`) }],
    });
  });

  test.each([
    [`{"id":"${ID}","guild_id":"${GUILD}"}`, [ID, GUILD]],
    [`{"id":20,"user":"${ID}"}`, ["20", ID]],
    [`{"id":1.75929e+17,"user":"${GUILD}"}`, ["1.75929e+17", GUILD]],
    [`${ID}, ${GUILD}`, [ID, GUILD]],
    [`${CHANNEL}-${ID}`, [CHANNEL, ID]],
    [`${UUID} ${ULID}`, [UUID, ULID]],
    [`https://shop.example/merge?a=${ID}&b=${GUILD}`, [ID, GUILD]],
    [`https://x.com/a/status/${TWEET} https://x.com/jack/status/20`, [TWEET, "20"]],
  ])("other text is refused with a list of them: %s", (text, [first, second]) => {
    expect(() => inspect(text)).toThrow(`The text holds 2 IDs: "${first}", "${second}".`);
  });
});

test.each([
  `${ID}.0`,
  `${ID},00`,
  "1.75929E+17",
  "1,75929E+17",
  "1.75929E+017",
  "1.75928847299117056E17",
  `"id": ${ID}.0,`,
  `{"parent":1.7592884729911706e+17}`,
  "id=2e+17",
])("a number that went through floating point is said to have: %s", (text) => {
  expect(() => inspect(text)).toThrow(refusal("INVALID_ID", /went through a floating-point number/));
});

test.each([
  `-${ID}`,
  `0.${ID}`,
  `${ID}.5`,
  `${ID}000`,
  "id: 175,928,847,299,117,063",
  "id: 1,75929E+17",
  "018bcfe5-6800-7000-8000-100000000000000",
  "counterdemonstrating at 1700000000000",
  `{"id": null, "valid": 1}`,
  "https://x.com/jack",
])("no part of %s is taken for an ID", (text) => {
  expect(() => inspect(text)).toThrow(refusal("INVALID_ID"));
});

test("any text that repeats a piece up to the limit gives a result or INVALID_ID", () => {
  const pieces = [" ", '"', "1", "1.", "1,", "a", "a.", "a-", "_", "/@", "id=", "%20", "x.com/", "ObjectId(", `${ID} `];
  const piece = fc.constantFrom(...pieces);
  const property = fc.property(piece, piece, piece, (start, repeated, end) => {
    try {
      inspect(start + repeated.repeat(4000 / repeated.length) + end);
    } catch (error) {
      expect(error).toEqual(refusal("INVALID_ID"));
      expect(error.message.length).toBeLessThan(300);
    }
  });
  fc.assert(property, { seed: 7, numRuns: 200 });
});
