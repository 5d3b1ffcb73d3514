/** The bytes 0, 1, 2, …: the key of the golden values. */
export const countingKey = (length = 32) => Uint8Array.from({ length }, (_, n) => n);

export const hex = (bytes) => Buffer.from(bytes).toString("hex");

export const ID = 512389598412804096n;

/** The token of `ID` with the prefix "order", under the counting key. */
export const ORDER = "order_pbtdbkfjh77dsettc3hfvqwv6679xre8";
