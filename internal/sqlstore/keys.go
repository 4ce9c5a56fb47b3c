package sqlstore

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

// FindKeysByPrefix implements driver.Archive.
func (s *Store) FindKeysByPrefix(ctx context.Context, prefixes ...[]byte) ([]driver.StoredKey, error) {
	return findKeysByPrefix(ctx, s.db.Reader(), prefixes)
}

func findKeysByPrefix(ctx context.Context, c Conn, prefixes [][]byte) ([]driver.StoredKey, error) {
	if len(prefixes) == 0 {
		return nil, nil
	}
	var (
		ranges []string
		args   []any
	)
	for _, prefix := range prefixes {
		args = append(args, prefix, slices.Concat(prefix, bytes.Repeat([]byte{0xff}, len(driver.Key{}.Hash))))
		ranges = append(ranges, fmt.Sprintf(`%s hash >= $%d AND hash <= $%d`, selectKeysWhere, len(args)-1, len(args)))
	}
	return queryKeys(ctx, c, strings.Join(ranges, ` UNION ALL `), args...)
}

// ListKeys implements driver.Archive.
func (s *Store) ListKeys(ctx context.Context, cursor []byte, bound driver.EventID, limit int) ([]driver.StoredKey, error) {
	return queryKeys(ctx, s.db.Reader(), selectKeysWhere+`
		hash > $1 AND (event < $2 OR (SELECT id FROM @events WHERE id = k.event) IS NULL) ORDER BY hash LIMIT $3`,
		append([]byte{}, cursor...), int64(bound), int64(limit))
}

// selectKeysWhere must contain the text k.discriminator, which schema1Conn replaces.
const selectKeysWhere = `SELECT hash, event, weak, coalesce(k.discriminator, 0) FROM @keys k WHERE`

func queryKeys(ctx context.Context, c Conn, query string, args ...any) (all []driver.StoredKey, err error) {
	var (
		k    driver.StoredKey
		hash []byte
	)
	err = c.Query(ctx, query, args, []any{&hash, (*int64)(&k.Event), &k.LookupOnly, &k.Discriminator}, func() {
		copy(k.Hash[:], hash)
		all = append(all, k)
	})
	return all, err
}
