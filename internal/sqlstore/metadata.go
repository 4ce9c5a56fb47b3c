package sqlstore

import (
	"context"
)

// ListMetadata implements driver.Archive.
func (s *Store) ListMetadata(ctx context.Context) (map[string]string, error) {
	var (
		metadata    = map[string]string{}
		name, value string
	)
	err := s.db.Reader().Query(ctx, `SELECT name, value FROM @marks`, nil, []any{&name, &value}, func() { metadata[name] = value })
	return metadata, err
}

// CompareAndSwapMetadata implements driver.Archive.
func (s *Store) CompareAndSwapMetadata(ctx context.Context, name, old, value string) (bool, error) {
	query, args := `UPDATE @marks SET value = $3 WHERE name = $1 AND value = $2`, []any{name, old, value}
	switch {
	case old == "" && value == "":
		metadata, err := s.ListMetadata(ctx)
		return err == nil && metadata[name] == "", err
	case old == "":
		query, args = `INSERT INTO @marks (name, value) VALUES ($1, $2) ON CONFLICT DO NOTHING`, []any{name, value}
	case value == "":
		query, args = `DELETE FROM @marks WHERE name = $1 AND value = $2`, []any{name, old}
	}
	var n int64
	err := s.db.Write(ctx, func(c Conn) (err error) {
		n, err = c.Exec(ctx, query, args...)
		return err
	})
	return err == nil && n == 1, err
}
