package sqlite

import (
	"context"
	"database/sql"
)

// ListPools returns the store's pools, other than the writer's, by name.
func (s *Store) ListPools() map[string]*sql.DB {
	return map[string]*sql.DB{"readers": s.readers, "handler": s.handlerDB, "app": s.appDB}
}

// QueryPragma runs pragma on the writer's connection, and returns its value.
func (s *Store) QueryPragma(ctx context.Context, pragma string) (value int, err error) {
	err = s.writer.conn.QueryRowContext(ctx, "PRAGMA "+pragma).Scan(&value)
	return value, err
}

// ListPreparedStatements returns each statement that the writer has run.
func (s *Store) ListPreparedStatements() (statements []string) {
	for query := range s.writer.statements {
		statements = append(statements, translateQuery(query))
	}
	return statements
}
