-- +goose Up

-- What PostgreSQL knows of a product's queue in Redis: one row for each epoch.
-- It is apart from the stock row, for which orders queue.
CREATE TABLE seckill_queues (
    product_id   text COLLATE "C" NOT NULL,
    epoch        bigint NOT NULL,
    -- The address at which the keys were last in use, and when.
    redis        text NOT NULL DEFAULT '',
    seen_at      timestamptz,
    -- Set until the keys are built: the epoch that has the queue meanwhile, or 0.
    source       bigint,

    -- The newest ticket that any instance saw, and the units then not on sale.
    ticket       bigint NOT NULL DEFAULT 0,
    taken        bigint NOT NULL DEFAULT 0,
    -- The orders there were when the sale fell back to PostgreSQL, if it did.
    ordered      bigint,

    -- When the queue was carried over, drained or abandoned.
    settled_at   timestamptz,
    -- What a rebuild found: the keys' newest ticket (-1 without keys), the taken
    -- units that it could account for, and the buyers for whom no unit was left.
    found_ticket bigint,
    accounted    bigint,
    dropped      bigint NOT NULL DEFAULT 0,
    -- An instance may report its ticket after the rebuild, and then this rises.
    lost         bigint NOT NULL GENERATED ALWAYS AS (
        dropped + CASE WHEN ticket > found_ticket THEN greatest(0, taken - accounted) ELSE 0 END
    ) STORED,
    PRIMARY KEY (product_id, epoch)
) WITH (fillfactor = 50);

CREATE INDEX seckill_queues_settled ON seckill_queues (settled_at);

-- +goose Down
DROP TABLE seckill_queues;
