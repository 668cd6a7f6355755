-- +goose Up

-- This alters no table, so it waits for no lock that a running sale may hold.

-- The brokers that this database has used. Each has a topic with the id in its
-- name, by which an instance knows it at any address.
CREATE TABLE seckill_brokers (
    number     integer PRIMARY KEY,
    id         text NOT NULL UNIQUE,
    address    text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    -- When an instance last found the topic; NULL until it is made.
    seen_at    timestamptz
) WITH (fillfactor = 20);

-- A product's broker. It changes only together with the stock row's revision.
CREATE TABLE seckill_bindings (
    product_id  text COLLATE "C" PRIMARY KEY,
    broker      text NOT NULL, -- '' once it is given up
    -- The broker for which the keys in Redis were built.
    keys_broker text NOT NULL DEFAULT '',
    -- The last epoch whose rebuild has seen the broker's backlog written.
    caught_up   bigint NOT NULL DEFAULT 0
);

-- The epoch whose messages become orders. A rebuild leaves that of the old keys
-- open until its marker has come through the broker.
CREATE VIEW seckill_open_epochs AS
SELECT p.product_id, b.broker, coalesce(q.source, p.epoch) AS epoch
FROM seckill_products p
JOIN seckill_bindings b USING (product_id)
LEFT JOIN seckill_queues q USING (product_id, epoch)
WHERE p.mode = 'queue' AND (q.source IS NULL OR b.caught_up <> p.epoch);

-- Dead letters of the products with a broker. A row stays, so that a message
-- which comes again never becomes an order.
CREATE TABLE seckill_failures (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    product_id text COLLATE "C" NOT NULL,
    user_id    text COLLATE "C" NOT NULL,
    -- The reservation; NULL for a letter from before the product had its broker.
    epoch      bigint,
    ticket     bigint,
    reason     text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    refunded   boolean NOT NULL DEFAULT false,
    UNIQUE (product_id, epoch, ticket)
);

CREATE INDEX seckill_failures_by_user ON seckill_failures (product_id, user_id);

-- The outbox: results are written with what they tell of, a batch to a row, and
-- deleted once the broker has confirmed them.
CREATE TABLE seckill_results (
    id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    broker        text NOT NULL, -- '' for any
    product_id    text COLLATE "C" NOT NULL,
    status        text NOT NULL,
    -- Of orders, or else of failures.
    ids           bigint[] NOT NULL,
    users         text[] NOT NULL,
    reasons       text[],
    size          integer NOT NULL GENERATED ALWAYS AS (cardinality(ids)) STORED,
    created_at    timestamptz NOT NULL DEFAULT now(),
    claimed_until timestamptz NOT NULL DEFAULT '-infinity'
);

-- A row lasts milliseconds, which is not worth compressing.
ALTER TABLE seckill_results ALTER ids SET STORAGE EXTERNAL, ALTER users SET STORAGE EXTERNAL;

-- +goose Down
DROP VIEW seckill_open_epochs;
DROP TABLE seckill_results, seckill_failures, seckill_bindings, seckill_brokers;
