package postgres

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/sqlstore"
	"github.com/go-hookwell/hookwell/internal/wait"
)

const (
	operatorPoolSize = 3
	// Besides intake, the worker, its poller, two loads and counters use the queue pool.
	// Connections are opened on demand, so intake uses one unless the server is remote.
	queuePoolSize     = driver.MaxConcurrentAppends + 5
	connectRetryDelay = 10 * time.Millisecond
	pingTimeout       = time.Second
)

// pool is a small connection pool that is private to the store. It implements sqlstore.Backend.
type pool struct {
	conns  *pgxpool.Pool
	schema schema
	// queries caches schema.expand, which a connection without named statements needs for every query.
	queries *sqlstore.QueryCache
	// localSettings applies the settings behind a pooler, where they cannot be left on the session.
	localSettings string
}

// newPool creates the queue pool, whose few queries use generic plans, if isQueue is true. Otherwise
// it creates the operator pool, whose queries are planned for their arguments.
func newPool(ctx context.Context, base *pgxpool.Config, schema schema, isQueue bool) (*pool, error) {
	config, poolSettings := base.Copy(), baseSettings
	config.MaxConns, config.MinConns, config.MinIdleConns = operatorPoolSize, 0, 0
	config.PingTimeout = cmp.Or(config.PingTimeout, pingTimeout)
	// With a hook for notifications, pgx would keep none for the listener.
	config.ConnConfig.OnNotice, config.ConnConfig.OnNotification = handleNotice, nil
	// The application's hooks may reset the session, or set it up for one of its tenants.
	config.BeforeAcquire, config.PrepareConn, config.AfterRelease, config.ShouldPing = nil, nil, nil, nil //nolint:staticcheck // It may be set.
	if isQueue {
		config.MaxConns, config.MaxConnIdleTime = queuePoolSize, time.Minute
		poolSettings = slices.Concat(baseSettings, queueSettings)
		config.ShouldPing = func(_ context.Context, p pgxpool.ShouldPingParams) bool {
			return p.IdleDuration > 30*time.Second
		}
	}
	config.AfterConnect = func(ctx context.Context, c *pgx.Conn) error {
		ctx, cancel := context.WithTimeout(ctx, config.ConnConfig.ConnectTimeout)
		defer cancel()
		if base.AfterConnect != nil {
			if err := base.AfterConnect(ctx, c); err != nil {
				return err
			}
		}
		s, err := newSession(ctx, c, isQueue)
		if err != nil || !s.direct {
			return err
		}
		return c.PgConn().Exec(ctx, slices.Concat(poolSettings, sessionSettings).buildQuery(false)).Close()
	}
	conns, err := pgxpool.NewWithConfig(context.WithoutCancel(ctx), config)
	if err != nil {
		return nil, err
	}
	return &pool{conns, schema, sqlstore.NewQueryCache(schema.expand), poolSettings.buildQuery(true)}, nil
}

// acquire waits for one of the pool's open connections if the server allows no further one.
func (p *pool) acquire(ctx context.Context) (*pgxpool.Conn, error) {
	for {
		pooled, err := p.conns.Acquire(ctx)
		if !hasCode(err, codeTooManyConnections) || p.conns.Stat().AcquiredConns()+p.conns.Stat().IdleConns() == 0 {
			return pooled, err
		}
		_ = wait.Sleep(ctx, connectRetryDelay)
	}
}

// withConn calls fn with a connection, and rolls back any transaction that fn leaves open.
func (p *pool) withConn(ctx context.Context, fn func(*conn) error) error {
	pooled, err := p.acquire(ctx)
	if err != nil {
		return err
	}
	c := newConn(pooled.Conn(), p.schema, p.queries)
	if !c.session.direct {
		c.localSettings = p.localSettings
	}
	defer func() {
		if c.err == nil && c.pg.TxStatus() != txStatusIdle {
			c.err = c.pg.Exec(ctx, `ROLLBACK`).Close()
		}
		if c.err == nil {
			pooled.Release()
			return
		}
		// Release would occupy the pool slot while it waits for an unreachable server to respond.
		_ = pooled.Hijack().Close(ctx) // It is closed either way.
		if isServerUnavailable(c.err) && ctx.Err() != context.Canceled {
			p.conns.Reset()
		}
	}()
	return fn(c)
}
