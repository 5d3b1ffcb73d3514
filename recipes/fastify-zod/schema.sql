CREATE TABLE orders (
  id bigint PRIMARY KEY,
  number bigint NOT NULL UNIQUE,
  customer_id bigint NOT NULL
);
