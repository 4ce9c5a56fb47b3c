package sqlstore

import (
	"context"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

// AddToken implements driver.Access.
func (s *Store) AddToken(ctx context.Context, t driver.Token) (bool, error) {
	rowCount, err := s.execStatement(ctx, `INSERT INTO @tokens (name, role, destination, source, hash, salt, created_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING`, t.Name, t.Role, t.Destination, t.Source, t.Hash, t.Salt, t.CreatedAt.UnixMicro())
	return rowCount == 1, err
}

// DeleteToken implements driver.Access.
func (s *Store) DeleteToken(ctx context.Context, name string) (bool, error) {
	rowCount, err := s.execStatement(ctx, `DELETE FROM @tokens WHERE name = $1`, name)
	return rowCount == 1, err
}

// ListTokens implements driver.Access.
func (s *Store) ListTokens(ctx context.Context) (tokens []driver.Token, err error) {
	var (
		t         driver.Token
		createdAt int64
	)
	err = s.db.Reader().Query(ctx, `SELECT name, role, destination, source, hash, salt, created_at FROM @tokens ORDER BY name`, nil,
		[]any{&t.Name, &t.Role, &t.Destination, &t.Source, &t.Hash, &t.Salt, &createdAt}, func() {
			t.CreatedAt = time.UnixMicro(createdAt).UTC()
			tokens = append(tokens, t)
		})
	return tokens, err
}

// EndSession implements driver.Access.
func (s *Store) EndSession(ctx context.Context, id string, expiresAt, deleteBefore time.Time) (bool, error) {
	var rowCount int64
	err := s.db.Write(ctx, func(c Conn) (err error) {
		if _, err = c.Exec(ctx, `DELETE FROM @ended_sessions WHERE expires_at < $1`, deleteBefore.UnixMicro()); err == nil {
			rowCount, err = c.Exec(ctx, `INSERT INTO @ended_sessions (id, expires_at) VALUES ($1, $2) ON CONFLICT DO NOTHING`, id, expiresAt.UnixMicro())
		}
		return err
	})
	return err == nil && rowCount == 1, err
}

// IsSessionEnded implements driver.Access.
func (s *Store) IsSessionEnded(ctx context.Context, id string) (bool, error) {
	rows, err := QueryColumn[int64](ctx, s.db.Reader(), `SELECT expires_at FROM @ended_sessions WHERE id = $1`, id)
	return len(rows) > 0, err
}

// execStatement commits one statement, and returns the number of rows changed, or zero with an error.
func (s *Store) execStatement(ctx context.Context, query string, args ...any) (rowCount int64, err error) {
	err = s.db.Write(ctx, func(c Conn) (err error) {
		rowCount, err = c.Exec(ctx, query, args...)
		return err
	})
	if err != nil {
		return 0, err
	}
	return rowCount, nil
}
