// Package postgres stores an inbox in PostgreSQL, where any number of instances
// can share it with no other coordination.
//
// Every commit is synced, and waits for a synchronous standby if there is one,
// whatever synchronous_commit says. PgBouncer in transaction mode needs no setting.
package postgres

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/pgurl"
	"github.com/go-hookwell/hookwell/internal/sqlstore"
)

// Store is an inbox's store. It provides transactions to handlers as pgx.Tx, and through [Store.SQL] as *sql.Tx.
type Store struct {
	*shared
	schema schema

	// Intake and workers have their own pool, which operator queries cannot exhaust.
	queuePool, operatorPool *pool
	queueStore              *sqlstore.Store
	encryption              sqlstore.Encryption

	handlerPool     *pgxpool.Pool // for transactional handlers
	handlerDB       *sql.DB
	ownsHandlerPool bool
	searchPath      string // the URL's, if each handler's transaction has to set it

	claimCursors  claimCursors
	notifier      *notifier
	loadSlots     chan struct{}
	roundTripTime time.Duration
	closeOnce     sync.Once
}

type shared = sqlstore.Store

var (
	_ driver.Store              = (*Store)(nil)
	_ driver.Encrypter          = (*Store)(nil)
	_ driver.Remote             = (*Store)(nil)
	_ driver.Listener           = (*Store)(nil)
	_ driver.Transactor[pgx.Tx] = (*Store)(nil)
)

// Option changes a default of [Open], [OpenPool] or [MigrationSQL].
type Option func(*options)

type options struct {
	schema     string
	mode       sqlstore.OpenMode
	encryption sqlstore.EncryptionOptions
}

// Schema names the schema for the store's tables, which is created if it is missing. The
// default is the first in the URL's search_path or, without one, [DefaultSchema].
func Schema(name string) Option { return func(o *options) { o.schema = name } }

// NoMigrate makes opening fail if the tables are missing or old, instead of
// changing them. See [MigrationSQL].
func NoMigrate() Option { return Mode(sqlstore.ModeWrite) }

// Mode is for the hookwell command, whose subcommands differ in the schema changes that they allow.
func Mode(mode sqlstore.OpenMode) Option { return func(o *options) { o.mode = mode } }

// EncryptionKeys encrypts content at rest with the first of keys, and decrypts with any of them.
// Generate each with `hookwell secret`. Opening fails if the database needs a key that is missing.
func EncryptionKeys(keys ...string) Option {
	return func(o *options) { o.encryption.Keys = append([]string{}, keys...) }
}

// SkipKeyCheck opens an encrypted database even if a key is missing, for a program that stores
// and delivers no events. Reading content fails if it needs that key.
func SkipKeyCheck() Option { return func(o *options) { o.encryption.SkipKeyCheck = true } }

func applyOptions(list []Option) (o options) {
	for _, option := range list {
		option(&o)
	}
	return o
}

// Open connects to the database at url and migrates the store's tables.
// Of several hosts in the URL, it uses the one that accepts writes. The parameter
// pool_max_conns bounds how many transactional handlers run at once; the default is 16.
func Open(ctx context.Context, url string, options ...Option) (*Store, error) {
	config, err := pgurl.Parse(url)
	if err != nil {
		return nil, fmt.Errorf("postgres: %w", err)
	}
	return open(ctx, config, nil, applyOptions(options))
}

// OpenPool is [Open] for an application that has a pool already. Transactional
// handlers run on that pool, which the store never closes. So that neither they
// nor the application can starve it, the store opens connections of
// its own with the pool's configuration.
func OpenPool(ctx context.Context, pool *pgxpool.Pool, options ...Option) (*Store, error) {
	return open(ctx, pool.Config(), pool, applyOptions(options))
}

func open(ctx context.Context, config *pgxpool.Config, handlerPool *pgxpool.Pool, o options) (*Store, error) {
	s := &Store{handlerPool: handlerPool, ownsHandlerPool: handlerPool == nil}
	if err := s.connect(ctx, config, o); err != nil {
		_ = s.Close() // It never fails.
		return nil, fmt.Errorf("postgres: %w", err)
	}
	return s, nil
}

func (s *Store) connect(ctx context.Context, config *pgxpool.Config, o options) (err error) {
	params := config.ConnConfig.RuntimeParams
	if s.schema, err = newSchema(o.schema, params["search_path"]); err != nil {
		return err
	}
	if s.ownsHandlerPool { // PgBouncer rejects the parameter, and the store's queries do not need it.
		s.searchPath = params["search_path"]
		delete(params, "search_path")
	}
	configurePrimarySelection(&config.ConnConfig.Config)
	if s.queuePool, err = newPool(ctx, config, s.schema, true); err != nil {
		return err
	}
	if s.operatorPool, err = newPool(ctx, config, s.schema, false); err != nil {
		return err
	}
	s.queueStore, s.loadSlots = sqlstore.New(s.queuePool, &s.encryption), make(chan struct{}, 2)
	s.notifier = newNotifier(s.operatorPool)

	var direct bool
	err = s.operatorPool.withConn(ctx, func(c *conn) error {
		direct = c.session.direct
		if s.roundTripTime, err = measureRoundTrip(ctx, c); err != nil {
			return err
		}
		version, err := migrate(ctx, c, o.mode)
		s.shared = sqlstore.NewForVersion(s.operatorPool, version, &s.encryption)
		return err
	})
	if err == nil {
		// The key registry uses the queue's pool, since its refresh must not wait for operators.
		err = s.encryption.Open(ctx, s.queueStore, o.mode, o.encryption)
	}
	if err == nil && s.ownsHandlerPool {
		if direct && s.searchPath != "" {
			params["search_path"], s.searchPath = s.searchPath, ""
		}
		s.handlerPool, err = newHandlerPool(ctx, config, direct)
	}
	if err == nil {
		s.handlerDB = stdlib.OpenDBFromPool(s.handlerPool)
	}
	return err
}

// Pool returns the pool that transactional handlers run on, for the application's
// own queries. Inside such a handler, use its transaction instead. Behind PgBouncer
// the URL's search_path applies only in handlers, so other queries must name the schema.
func (s *Store) Pool() *pgxpool.Pool { return s.handlerPool }

// ListDueDestinations implements driver.Queue. Workers wait for it, so it must not wait for operators.
func (s *Store) ListDueDestinations(ctx context.Context, now time.Time, limits driver.ClockLimits) ([]string, error) {
	return s.queueStore.ListDueDestinations(ctx, now, limits)
}

// LoadEvents implements driver.Queue. Attempts wait for it, so it must not wait for operators.
func (s *Store) LoadEvents(ctx context.Context, ids []driver.EventID) (map[driver.EventID]*driver.Event, error) {
	// The other connections are for intake, the worker and its poller.
	select {
	case s.loadSlots <- struct{}{}:
		defer func() { <-s.loadSlots }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	return s.queueStore.LoadEvents(ctx, ids)
}

// RoundTripTime implements driver.Remote. It is measured when the store is opened.
func (s *Store) RoundTripTime() time.Duration { return s.roundTripTime }

// measureRoundTrip takes the shortest of a few, since the others include scheduling delays.
func measureRoundTrip(ctx context.Context, c *conn) (time.Duration, error) {
	var durations [5]time.Duration
	for i := range durations {
		start := time.Now()
		if err := c.pg.Ping(ctx); err != nil {
			return 0, err
		}
		durations[i] = time.Since(start)
	}
	return slices.Min(durations[:]), nil
}

// AddCounters implements driver.Queue. Readiness depends on it, so it must not wait for operators.
func (s *Store) AddCounters(ctx context.Context, counters []driver.Counter) error {
	return s.queueStore.AddCounters(ctx, counters)
}

// Close waits for the calls in flight, and closes the connections that the store opened.
func (s *Store) Close() error {
	s.closeOnce.Do(func() {
		s.encryption.Close()
		if s.notifier != nil {
			s.notifier.close()
		}
		if s.handlerDB != nil {
			_ = s.handlerDB.Close() // It keeps no connections.
		}
		if s.ownsHandlerPool && s.handlerPool != nil {
			s.handlerPool.Close()
		}
		for _, p := range [...]*pool{s.queuePool, s.operatorPool} {
			if p != nil {
				p.conns.Close()
			}
		}
	})
	return nil
}
