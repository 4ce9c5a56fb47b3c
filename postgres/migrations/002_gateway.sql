-- Additive: version 0.1.0 can use this schema, and no table is rewritten.

-- Intake locks keys before deliveries. In the other order, this would time out under steady traffic.
LOCK TABLE @keys IN ACCESS EXCLUSIVE MODE;

-- Finds a newer event of a replayed one's key. Only debounced deliveries have a deadline.
-- Writes to deliveries wait while the table is read once.
CREATE INDEX hookwell_deliveries_debounced ON @deliveries (destination, lane, event) WHERE deadline IS NOT NULL;

ALTER TABLE @deliveries
    ADD COLUMN outage     boolean, -- the delay ends when the destination recovers
    ADD COLUMN not_before bigint;  -- the end of the delay that the destination asked for

ALTER TABLE @destinations
    ADD COLUMN throttle_interval bigint, -- the adaptive rate limit, in nanoseconds
    ADD COLUMN throttled_at      bigint,
    ADD COLUMN shortest_lease    bigint; -- that any worker has used

ALTER TABLE @keys
    ADD COLUMN discriminator bigint, -- tells apart events that share a hash; NULL matches any event
    ADD COLUMN last_event    bigint; -- the latest event that was stored under a hash derived from this one

-- Counter increments, committed with what they count and later merged into the
-- counters. Inserts take no row lock, so instances do not wait for each other.
CREATE TABLE @increments (
    at    bigint NOT NULL,
    count bigint NOT NULL,
    kind  text COLLATE "C" NOT NULL,
    name  text COLLATE "C" NOT NULL
) WITH (vacuum_truncate = off);
-- A publication FOR ALL TABLES forbids deletes from a table that has no replica identity.
ALTER TABLE @increments REPLICA IDENTITY FULL;

-- Named tokens. The secret itself is never stored.
CREATE TABLE @tokens (
    name        text COLLATE "C" PRIMARY KEY,
    role        text NOT NULL,
    destination text NOT NULL,
    source      text NOT NULL,
    hash        text NOT NULL,
    salt        text NOT NULL,
    created_at  bigint NOT NULL
);

-- Sessions that were signed out and sign-in links that were used, until they expire.
CREATE TABLE @ended_sessions (
    id         text COLLATE "C" PRIMARY KEY,
    expires_at bigint NOT NULL
);

CREATE TABLE @audit (
    id      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at      bigint NOT NULL,
    actor   text NOT NULL,
    address text NOT NULL,
    action  text NOT NULL,
    target  text NOT NULL
);
CREATE INDEX hookwell_audit_at ON @audit (at);
