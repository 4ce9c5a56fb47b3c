-- Additive: version 0.1.0 can use this schema.

-- Tells apart events that share a hash. NULL matches any event.
ALTER TABLE hookwell_keys ADD COLUMN discriminator INTEGER;
-- The latest event that was stored under a hash derived from this one.
ALTER TABLE hookwell_keys ADD COLUMN last_event INTEGER;

-- Finds a newer event of a replayed one's key. Only debounced deliveries have a deadline.
CREATE INDEX hookwell_deliveries_debounced ON hookwell_deliveries (destination, lane, event) WHERE deadline IS NOT NULL;

-- A waiting delivery's delay ends when its destination recovers, but not before not_before.
ALTER TABLE hookwell_deliveries ADD COLUMN outage INTEGER;
ALTER TABLE hookwell_deliveries ADD COLUMN not_before INTEGER;

-- The adaptive rate limit, in nanoseconds.
ALTER TABLE hookwell_destinations ADD COLUMN throttle_interval INTEGER;
ALTER TABLE hookwell_destinations ADD COLUMN throttled_at INTEGER;

-- Counter increments, committed with what they count and later merged into hookwell_tallies.
CREATE TABLE hookwell_increments (
    at    INTEGER NOT NULL,
    kind  TEXT NOT NULL,
    name  TEXT NOT NULL,
    count INTEGER NOT NULL
) STRICT;

-- Named tokens. The secret itself is never stored.
CREATE TABLE hookwell_tokens (
    name        TEXT PRIMARY KEY,
    role        TEXT NOT NULL,
    destination TEXT NOT NULL,
    source      TEXT NOT NULL,
    hash        TEXT NOT NULL,
    salt        TEXT NOT NULL,
    created_at  INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- Sessions that were signed out and sign-in links that were used, until they expire.
CREATE TABLE hookwell_ended_sessions (
    id         TEXT PRIMARY KEY,
    expires_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE hookwell_audit (
    id      INTEGER PRIMARY KEY,
    at      INTEGER NOT NULL,
    actor   TEXT NOT NULL,
    address TEXT NOT NULL,
    action  TEXT NOT NULL,
    target  TEXT NOT NULL
) STRICT;
CREATE INDEX hookwell_audit_at ON hookwell_audit (at);
