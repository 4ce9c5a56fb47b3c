package sqlite

import (
	"context"
	"slices"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/sqlstore"
)

// insertKeys stores the keys for event id, unless one of them makes it a duplicate.
func insertKeys(ctx context.Context, c sqlstore.Conn, id driver.EventID, keys []driver.Key) (driver.AppendResult, error) {
	// Fast path: most events are new and have one key, so the insert succeeds without a lookup.
	if len(keys) == 1 {
		if inserted, err := insertKey(ctx, c, id, &keys[0]); err != nil || inserted {
			return driver.AppendResult{ID: id}, err
		}
	}
	resolved := slices.Clone(keys)
	for i, key := range keys {
		first, discriminator, err := findKey(ctx, c, key)
		if err == nil && first != 0 && key.ConflictsWith(discriminator) {
			resolved[i] = key.Derive()
			first, _, err = findKey(ctx, c, resolved[i])
		}
		if err != nil || first != 0 {
			return driver.AppendResult{ID: first, Duplicate: true, KeyIndex: i}, err
		}
	}
	for i := range keys {
		_, err := insertKey(ctx, c, id, &resolved[i])
		if err == nil && resolved[i] != keys[i] {
			_, err = c.Exec(ctx, `UPDATE @keys SET last_event = ? WHERE hash = ?`, int64(id), keys[i].Hash[:])
		}
		if err != nil {
			return driver.AppendResult{}, err
		}
	}
	return driver.AppendResult{ID: id}, nil
}

func insertKey(ctx context.Context, c sqlstore.Conn, id driver.EventID, key *driver.Key) (inserted bool, err error) {
	rowCount, err := c.Exec(ctx, `INSERT OR IGNORE INTO @keys (hash, event, weak, discriminator) VALUES (?, ?, ?, nullif(?, 0))`,
		key.Hash[:], int64(id), key.LookupOnly, key.Discriminator)
	return rowCount == 1, err
}

// findKey returns event 0 if the key's hash is not stored, or is stored as lookup-only.
func findKey(ctx context.Context, c sqlstore.Conn, key driver.Key) (event driver.EventID, discriminator int64, err error) {
	err = c.Query(ctx, `SELECT event, coalesce(discriminator, 0) FROM @keys WHERE hash = ? AND NOT weak`,
		[]any{key.Hash[:]}, []any{(*int64)(&event), &discriminator}, nil)
	return event, discriminator, err
}
