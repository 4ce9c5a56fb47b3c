//go:build linux

package harness

import (
	"database/sql"
	"fmt"
	"strings"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib" // The PostgreSQL driver.
	_ "modernc.org/sqlite"             // The SQLite driver.
)

// Database reads a receiver's tables with plain SQL, so that checks are independent of the code
// under test. In a query, @ is replaced with the prefix of the inbox's tables.
type Database struct {
	*sql.DB
	prefix string
}

// IsPostgres reports whether location is a PostgreSQL URL rather than a SQLite path.
func IsPostgres(location string) bool { return strings.HasPrefix(location, "postgres") }

// OpenDatabase opens the database at location.
func OpenDatabase(location string) (*Database, error) {
	if IsPostgres(location) {
		db, err := sql.Open("pgx", location)
		return &Database{db, "hookwell.hookwell_"}, err
	}
	db, err := sql.Open("sqlite", "file:"+location+"?_pragma=busy_timeout(10000)")
	return &Database{db, "hookwell_"}, err
}

// ScanRows scans each row of query into dest, and then calls onRow unless it is nil.
func (d *Database) ScanRows(query string, onRow func(), dest ...any) error {
	rows, err := d.Query(strings.ReplaceAll(query, "@", d.prefix))
	if err != nil {
		return fmt.Errorf("%s: %w", query, err)
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(dest...); err != nil {
			return err
		}
		if onRow != nil {
			onRow()
		}
	}
	return rows.Err()
}

// CountRows returns the number of rows in from, a table name with an optional WHERE clause.
func (d *Database) CountRows(from string) (n int, err error) {
	err = d.ScanRows(`SELECT count(*) FROM `+from, nil, &n)
	return n, err
}

// WaitUntilEmpty waits until from has no rows. It fails if the row count is unchanged for timeout.
func (d *Database) WaitUntilEmpty(from string, timeout time.Duration) error {
	return WaitUntilZero(timeout, func() (int, error) { return d.CountRows(from) })
}

// StoredIDsQuery selects the provider IDs of an inbox's events, for CheckStoredOnce.
const StoredIDsQuery = `SELECT provider_id FROM @events`

// CheckStoredOnce returns an error unless query returns the ID of each of events exactly once.
func (d *Database) CheckStoredOnce(query string, events []int) error {
	var id string
	rowCounts := map[int]int{}
	if err := d.ScanRows(query, func() { rowCounts[ParseID(id)]++ }, &id); err != nil {
		return err
	}
	for _, i := range events {
		if rowCounts[i] != 1 {
			return fmt.Errorf("event %d was acknowledged, and has %d rows in: %s", i, rowCounts[i], query)
		}
	}
	return nil
}
