export async function heldNodes(store) {
  return (await store.list("default/node/")).filter(({ value }) => JSON.parse(value).state === "held").length;
}
