package sqlite

import (
	"context"
	"database/sql"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/go-hookwell/hookwell/internal/sqlstore"
)

var (
	anyPattern       = regexp.MustCompile(`= ANY\((\$\d+)\)`)
	limitPattern     = regexp.MustCompile(`LIMIT \$\d+`)
	parameterPattern = regexp.MustCompile(`\$\d+`)
	rewriter         = strings.NewReplacer("@", "hookwell_", " FOR UPDATE", "")
)

// translatedQueries caches translateQuery for all stores, since the result depends only on the query.
var translatedQueries = sqlstore.NewQueryCache(translateQuery)

// translateQuery expands the table names and states of a query, and rewrites it in SQLite's dialect.
func translateQuery(query string) string {
	query = anyPattern.ReplaceAllString(rewriter.Replace(sqlstore.ExpandStates(query)), "IN (SELECT value FROM json_each($1))")
	if rest, ok := strings.CutPrefix(query, sqlstore.InsertRows); ok {
		// OR FAIL avoids the statement journal, which is not needed, as a failure rolls back the whole
		// transaction. Unnumbered parameters bind faster.
		return `INSERT OR FAIL INTO ` + parameterPattern.ReplaceAllString(rest, "?")
	}
	// SQLite recompiles a statement on each execution if its LIMIT is a bare parameter.
	return limitPattern.ReplaceAllString(query, "$0 + 0")
}

// encodeArgs replaces each []int64 with the JSON array that translateQuery expects.
func encodeArgs(args []any) []any {
	for i, arg := range args {
		if list, ok := arg.([]int64); ok {
			text, _ := json.Marshal(list) // Numbers always encode.
			args = append(append(args[:i:i], string(text)), args[i+1:]...)
		}
	}
	return args
}

// conn is a sqlstore.Conn over a pool or a transaction.
type conn struct {
	db interface {
		ExecContext(context.Context, string, ...any) (sql.Result, error)
		QueryContext(context.Context, string, ...any) (*sql.Rows, error)
	}
}

func (c conn) Exec(ctx context.Context, query string, args ...any) (int64, error) {
	return getRowsAffected(c.db.ExecContext(ctx, translatedQueries.Get(query), encodeArgs(args)...))
}

func (c conn) Query(ctx context.Context, query string, args, dest []any, row func()) error {
	rows, err := c.db.QueryContext(ctx, translatedQueries.Get(query), encodeArgs(args)...)
	if err != nil {
		return err
	}
	return scanRows(rows, dest, row)
}

func getRowsAffected(result sql.Result, err error) (int64, error) {
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func scanRows(rows *sql.Rows, dest []any, row func()) error {
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(dest...); err != nil {
			return err
		}
		if row != nil {
			row()
		}
	}
	return rows.Err()
}
