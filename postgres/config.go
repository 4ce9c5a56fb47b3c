package postgres

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// configurePrimarySelection makes a connection skip hosts that are unresponsive or read-only.
func configurePrimarySelection(c *pgconn.Config) {
	timeout := 10 * time.Second
	// A fallback may also be the same host without TLS.
	if slices.ContainsFunc(c.Fallbacks, func(f *pgconn.FallbackConfig) bool { return f.Host != c.Host || f.Port != c.Port }) {
		c.ValidateConnect, timeout = pgconn.ValidateConnectTargetSessionAttrsReadWrite, 3*time.Second
	}
	c.ConnectTimeout = cmp.Or(c.ConnectTimeout, timeout)
}

// newHandlerPool creates the pool for transactional handlers, if the application supplied none.
func newHandlerPool(ctx context.Context, config *pgxpool.Config, direct bool) (*pgxpool.Pool, error) {
	config = config.Copy()
	config.PingTimeout = cmp.Or(config.PingTimeout, pingTimeout)
	if c := config.ConnConfig; !direct && c.DefaultQueryExecMode == pgx.QueryExecModeCacheStatement {
		c.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe // This mode uses no named statements.
	}
	config.AfterConnect = func(ctx context.Context, c *pgx.Conn) error {
		_, err := newSession(ctx, c, true)
		return err
	}
	return pgxpool.NewWithConfig(context.WithoutCancel(ctx), config)
}
