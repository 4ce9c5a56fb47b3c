package postgres

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// settings are names and SQL values of the server's parameters.
type settings [][2]string

// baseSettings apply to all of the store's transactions.
var baseSettings = settings{
	{"synchronous_commit", `CASE current_setting('synchronous_commit') WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END`},
	// A paused or partitioned instance loses its locks before the requests that wait for them get 503.
	{"idle_in_transaction_session_timeout", `'3s'`},
	{"tcp_user_timeout", `'10s'`},
	// See handleNotice.
	{"client_min_messages", `'warning'`},
	// Each query is written for an index scan, which is the right plan even if statistics are stale.
	{"enable_seqscan", `'off'`},
	{"enable_bitmapscan", `'off'`},
	{"jit", `'off'`},
}

// queueSettings are for the queue's queries, whose ORDER BY determines the index. Otherwise a plan
// made for an empty table could keep scanning a whole other index.
var queueSettings = settings{
	{"enable_sort", `'off'`},
	{"plan_cache_mode", `'force_generic_plan'`},
}

// sessionSettings apply only to a direct connection, without a pooler.
var sessionSettings = settings{
	// Each statement must see what was committed before the locks that precede it.
	{"default_transaction_isolation", `'read committed'`},
	{"tcp_keepalives_idle", `'5'`},
	{"tcp_keepalives_interval", `'1'`},
}

// buildQuery applies the settings until the end of the transaction, or else of the session.
func (s settings) buildQuery(local bool) string {
	calls := make([]string, len(s))
	for i, setting := range s {
		calls[i] = fmt.Sprintf(`set_config('%s', %s, %t)`, setting[0], setting[1], local)
	}
	return "SELECT " + strings.Join(calls, ", ")
}

// session is the known state of one connection. The zero value assumes a pooler.
type session struct {
	// direct is true if there is no pooler, so that session state persists across transactions.
	direct bool
	// prepared contains the named statements by query and argument types. It is nil if they are not allowed.
	prepared map[statementKey]*pgconn.StatementDescription
	// unconfirmed is true once a wait for the synchronous standby has been cancelled.
	unconfirmed bool
}

const sessionKey = "hookwell"

func newSession(ctx context.Context, c *pgx.Conn, prepare bool) (*session, error) {
	// A pooler reports a synthetic process ID to its client.
	var pid uint32
	if err := c.QueryRow(ctx, `SELECT pg_backend_pid()::bigint`, pgx.QueryExecModeExec).Scan(&pid); err != nil {
		return nil, err
	}
	s := &session{direct: pid == c.PgConn().PID()}
	if s.direct && prepare {
		s.prepared = map[statementKey]*pgconn.StatementDescription{}
	}
	c.PgConn().CustomData()[sessionKey] = s
	return s, nil
}

func getSession(pg *pgconn.PgConn) *session {
	if s, ok := pg.CustomData()[sessionKey].(*session); ok {
		return s
	}
	return &session{}
}

var errStandbyUnconfirmed = errors.New("the wait for the synchronous standby was cancelled, so the commit may not have reached it")

// handleNotice watches for a cancelled wait for the standby. The server then reports
// the commit as a success, with only a warning that a failover could undo it.
func handleNotice(pg *pgconn.PgConn, n *pgconn.Notice) {
	if n.Routine == "SyncRepWaitForLSN" {
		getSession(pg).unconfirmed = true
	}
	if n.Code == codeLockTimeout { // Only the migration script raises this warning.
		slog.Warn(n.Message, "hint", n.Hint)
	}
}
