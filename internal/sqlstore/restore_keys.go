package sqlstore

import (
	"context"
	"slices"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

// keyPrefix is the part of a hash that driver.Key.Derive keeps.
type keyPrefix [6]byte

// prefixBatchSize bounds the ranges in one query, and so the number of distinct statements.
const prefixBatchSize = 32

var keyTable = newBulkInserter(`@keys (hash, event, weak, discriminator)`, ` ON CONFLICT DO NOTHING`)

// RestoreKeys implements driver.Archive.
func (s *Store) RestoreKeys(ctx context.Context, keys []driver.StoredKey) (insertedCount int, err error) {
	err = s.db.Write(ctx, func(c Conn) (err error) {
		_, insertedCount, err = restoreKeys(ctx, c, keys)
		return err
	})
	if err != nil {
		return 0, err
	}
	return insertedCount, nil
}

// restoreKeys inserts the keys that are new, by the rules of intake. For each, it
// returns the event that a resend matches, which is the key's own unless that is a duplicate.
func restoreKeys(ctx context.Context, c Conn, keys []driver.StoredKey) (owners []driver.EventID, insertedCount int, err error) {
	owners = make([]driver.EventID, len(keys))
	for retry := true; retry; {
		index, err := loadKeyIndex(ctx, c, keys)
		if err != nil {
			return nil, 0, err
		}
		var dedupeKeys, lookupKeys []driver.StoredKey
		for i, k := range keys {
			owners[i] = k.Event
			if k.LookupOnly {
				lookupKeys = append(lookupKeys, k)
				continue
			}
			existing, found := index.byHash[k.Hash]
			if found && !existing.LookupOnly && k.ConflictsWith(existing.Discriminator) {
				k.Key = k.Derive()
				existing, found = index.byHash[k.Hash]
			}
			if !found {
				index.add(k)
				dedupeKeys = append(dedupeKeys, k)
			} else if !existing.LookupOnly {
				owners[i] = existing.Event
			}
		}
		dedupeCount, err := insertKeys(ctx, c, dedupeKeys)
		if err != nil {
			return nil, 0, err
		}
		lookupCount, err := insertKeys(ctx, c, lookupKeys)
		if err == nil {
			err = index.updateLastEvents(ctx, c)
		}
		if err != nil {
			return nil, 0, err
		}
		// A missing row was inserted by a concurrent transaction, which the next pass sees.
		insertedCount, retry = insertedCount+dedupeCount+lookupCount, dedupeCount < len(dedupeKeys)
	}
	return owners, insertedCount, nil
}

func insertKeys(ctx context.Context, c Conn, keys []driver.StoredKey) (int, error) {
	var values []any
	for i, k := range keys {
		var discriminator any
		if k.Discriminator != 0 {
			discriminator = k.Discriminator
		}
		values = append(values, keys[i].Hash[:], int64(k.Event), k.LookupOnly, discriminator)
	}
	return keyTable.insert(ctx, c, values)
}

// keyIndex contains the keys that share a prefix with those being restored.
type keyIndex struct {
	// byHash also has each discriminated key under its derived hash, which is its hash in
	// a database that received another event with the same ID first.
	byHash        map[[16]byte]driver.StoredKey
	discriminated []driver.StoredKey
	// lastEvents has the latest event among each prefix's keys that may be derived.
	lastEvents map[keyPrefix]driver.EventID
}

func loadKeyIndex(ctx context.Context, c Conn, keys []driver.StoredKey) (*keyIndex, error) {
	var prefixes [][]byte
	seen := map[keyPrefix]bool{}
	for _, k := range keys {
		if prefix := keyPrefix(k.Hash[:]); !k.LookupOnly && !seen[prefix] {
			prefixes, seen[prefix] = append(prefixes, prefix[:]), true
		}
	}
	index := &keyIndex{byHash: map[[16]byte]driver.StoredKey{}, lastEvents: map[keyPrefix]driver.EventID{}}
	for batch := range slices.Chunk(prefixes, prefixBatchSize) {
		found, err := findKeysByPrefix(ctx, c, batch)
		if err != nil {
			return nil, err
		}
		for _, k := range found {
			index.add(k)
		}
	}
	return index, nil
}

func (x *keyIndex) add(k driver.StoredKey) {
	x.byHash[k.Hash] = k
	switch prefix := keyPrefix(k.Hash[:]); {
	case k.LookupOnly:
	case k.Discriminator == 0:
		x.lastEvents[prefix] = max(x.lastEvents[prefix], k.Event)
	default:
		x.discriminated = append(x.discriminated, k)
		x.byHash[k.Derive().Hash] = k
	}
}

// updateLastEvents keeps retention from deleting a key before those derived from it,
// which intake finds only through it. A key of another source with the same prefix
// cannot be told from a derived one, and only delays the deletion.
func (x *keyIndex) updateLastEvents(ctx context.Context, c Conn) error {
	for _, k := range x.discriminated {
		if last := x.lastEvents[keyPrefix(k.Hash[:])]; last != 0 {
			_, err := c.Exec(ctx, `UPDATE @keys SET last_event = $2 WHERE hash = $1 AND coalesce(last_event, 0) < $2`, k.Hash[:], int64(last))
			if err != nil {
				return err
			}
		}
	}
	return nil
}
