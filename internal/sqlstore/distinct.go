package sqlstore

import (
	"context"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

// buildDistinctQuery returns a loose index scan for the first $1 distinct values of column. The
// parameter from is a table name followed by a WHERE clause.
func buildDistinctQuery(column, from string) string {
	return buildDistinctCTE(column, from) + ` SELECT value FROM seen WHERE value IS NOT NULL LIMIT $1`
}

// buildDistinctCTE defines the table seen (value): the distinct values of column, and then NULL.
func buildDistinctCTE(column, from string) string {
	next := func(and string) string {
		return `(SELECT ` + column + ` FROM ` + from + and + ` ORDER BY ` + column + ` LIMIT 1)`
	}
	return `
		WITH RECURSIVE seen (value) AS (
			SELECT ` + next(``) + ` UNION ALL SELECT ` + next(` AND `+column+` > seen.value`) + ` FROM seen WHERE value IS NOT NULL)`
}

// ListEventKinds implements driver.Archive.
func (s *Store) ListEventKinds(ctx context.Context, limit int) ([]driver.EventKind, error) {
	return listEventKinds(ctx, s.db.Reader(), "", limit)
}

// listEventKinds lists the event kinds of source, or of all sources if source is empty.
func listEventKinds(ctx context.Context, c Conn, source string, limit int) (all []driver.EventKind, err error) {
	sources := []string{source}
	if source == "" {
		if sources, err = QueryColumn[string](ctx, c, buildDistinctQuery(`source`, `@events WHERE TRUE`), int64(limit)); err != nil {
			return nil, err
		}
	}
	var eventType []byte
	for _, source := range sources {
		err := c.Query(ctx, buildDistinctQuery(`type`, `@events WHERE source = $2`), []any{int64(limit - len(all)), source}, []any{&eventType},
			func() { all = append(all, driver.EventKind{Source: source, Type: string(eventType)}) })
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}
