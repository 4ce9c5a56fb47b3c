// Package sqlite stores an inbox in one SQLite file, with no cgo.
//
// Every commit is synced before it returns. Several processes on one machine may
// share the file, but it must be on a local disk: SQLite's write-ahead log does
// not work over a network share. If the file is deleted, moved or replaced while it
// is open, every write fails, and the error says where the earlier commits were saved.
package sqlite

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"modernc.org/sqlite"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/sqlstore"
)

// DefaultTxLimit is how long a transactional handler may hold the write lock.
const DefaultTxLimit = 250 * time.Millisecond

// Store is an inbox's store. It provides transactions to handlers as *sql.Tx, and implements all of
// [driver.Store], for packages inbox and ops to call.
type Store struct {
	*shared
	readAccess readAccess // for a read-only mode
	writer     *writer
	readers    *sql.DB
	handlerDB  *sql.DB // for transactional handlers
	appDB      *sql.DB

	encryption        sqlstore.Encryption
	encryptionOptions sqlstore.EncryptionOptions

	// handlerMutex serializes transactional handlers, so that only one waits for the writer.
	handlerMutex contextMutex
	txLimit      time.Duration
	mode         sqlstore.OpenMode
	log          *slog.Logger
	// detectSharedFileSystem is a field so that tests can replace it.
	detectSharedFileSystem func(path string) string
}

type shared = sqlstore.Store

var (
	_ driver.Store               = (*Store)(nil)
	_ driver.Encrypter           = (*Store)(nil)
	_ driver.Transactor[*sql.Tx] = (*Store)(nil)
)

// Option changes a default of [Open].
type Option func(*Store)

// TxLimit replaces [DefaultTxLimit]. Senders may wait that long behind a handler.
func TxLimit(d time.Duration) Option { return func(s *Store) { s.txLimit = d } }

// Logger replaces slog.Default for the messages about a file system that is not local, and a lost file.
func Logger(log *slog.Logger) Option { return func(s *Store) { s.log = log } }

// Mode is for the hookwell command, whose subcommands differ in the writes and schema changes that they allow.
func Mode(mode sqlstore.OpenMode) Option { return func(s *Store) { s.mode = mode } }

// EncryptionKeys encrypts content at rest with the first of keys, and decrypts with any of them.
// Generate each with `hookwell secret`. Opening fails if the database needs a key that is missing.
func EncryptionKeys(keys ...string) Option {
	return func(s *Store) { s.encryptionOptions.Keys = append([]string{}, keys...) }
}

// SkipKeyCheck opens an encrypted database even if a key is missing, for a program that stores
// and delivers no events. Reading content fails if it needs that key.
func SkipKeyCheck() Option { return func(s *Store) { s.encryptionOptions.SkipKeyCheck = true } }

// Open opens the file at path, creating it with mode 0600 if it is missing, and migrates
// its tables. Their names start with hookwell_.
func Open(ctx context.Context, path string, options ...Option) (*Store, error) {
	if path == "" || path == ":memory:" {
		return nil, errors.New("sqlite: the store needs the path of a file; tests can use OpenMemory")
	}
	abs, err := filepath.Abs(path)
	if err != nil {
		return nil, fmt.Errorf("sqlite: %w", err)
	}
	s := newStore(options)
	if s.mode.ReadOnly() {
		err = s.openReadOnly(ctx, abs)
	} else {
		err = s.openWritable(ctx, abs)
	}
	if err != nil {
		return nil, fmt.Errorf("sqlite: open %s: %w", path, err)
	}
	if kind := s.detectSharedFileSystem(abs); kind != "" {
		cmp.Or(s.log, slog.Default()).Warn(
			"the database is on a file system where SQLite can corrupt it: move it to a local disk or a named volume, or use PostgreSQL",
			"path", abs, "file_system", kind)
	}
	return s, nil
}

// OpenMemory returns an in-memory store for tests. Closing it discards its data.
func OpenMemory(ctx context.Context, options ...Option) (*Store, error) {
	s := newStore(options)
	if err := s.connect(ctx, "/"+rand.Text(), "vfs=memdb"); err != nil {
		return nil, err
	}
	return s, nil
}

func newStore(options []Option) *Store {
	s := &Store{handlerMutex: newContextMutex(), txLimit: DefaultTxLimit, detectSharedFileSystem: detectSharedFileSystem}
	for _, option := range options {
		option(s)
	}
	return s
}

func (s *Store) openReadOnly(ctx context.Context, path string) (err error) {
	if s.readAccess, err = selectReadAccess(path); err != nil {
		return err
	}
	return s.connect(ctx, path, s.readAccess.params+"&_pragma=query_only(1)")
}

func (s *Store) openWritable(ctx context.Context, path string) error {
	if s.mode != sqlstore.ModeWrite {
		if err := createFile(path); err != nil {
			return err
		}
	}
	database, err := os.Stat(path)
	if err != nil {
		return err
	}
	// With mode=rw, no later connection creates an empty file in place of a deleted one.
	if err := s.connect(ctx, path, "mode=rw"); err != nil {
		return err
	}
	files, err := openFileSet(path, database)
	if err != nil {
		return errors.Join(err, s.Close())
	}
	s.writer.files.Store(files)
	return nil
}

// connect creates the pools and prepares the schema. If it fails, nothing is left open.
func (s *Store) connect(ctx context.Context, path, params string) error {
	var errs []error
	openPool := func(maxConns int, pragmas ...string) *sql.DB {
		// Without fullfsync, a sync on macOS stops at the drive's cache.
		pragmas = append(append(pragmas, "synchronous(FULL)", "fullfsync(1)"), buildWALPragmas(smallWALPages)...)
		query := url.Values{"_txlock": {"immediate"}, "_pragma": pragmas}
		connector, err := sqlite.NewConnector(buildFileURL(path, params+"&"+query.Encode()))
		if errs = append(errs, err); err != nil {
			return nil
		}
		db := sql.OpenDB(checkedConnector{connector, s})
		db.SetMaxOpenConns(maxConns)
		db.SetMaxIdleConns(max(maxConns, 2))
		return db
	}
	// The store's writers retry with short timeouts: see retryWhileBusy.
	writerDB := openPool(1, "busy_timeout(2)", "cache_size(-8000)")
	s.handlerDB = openPool(1, "busy_timeout(2)")
	s.readers = openPool(4, "busy_timeout(10000)", "query_only(1)")
	s.appDB = openPool(0, "busy_timeout(60000)")
	if err := errors.Join(errs...); err != nil {
		return err
	}
	s.writer = newWriter(writerDB, s.log)
	version, err := s.migrate(ctx)
	if err != nil {
		return errors.Join(err, s.Close())
	}
	s.shared = sqlstore.NewForVersion(backend{s}, version, &s.encryption)
	if err := s.encryption.Open(ctx, s.shared, s.mode, s.encryptionOptions); err != nil {
		return errors.Join(err, s.Close())
	}
	return nil
}

// buildFileURL returns the driver's URL for an absolute path, with special characters escaped.
func buildFileURL(path, query string) string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: query}).String()
}

// DB returns a handle for the application's own tables in the same file. Use no
// other: two SQLite libraries on one file corrupt it. Keep its transactions short,
// since senders wait for them, and do not write through it inside a transactional
// handler, which holds the write lock. The store closes it.
func (s *Store) DB() *sql.DB { return s.appDB }

// Close waits for the write in flight, and closes the file.
func (s *Store) Close() error {
	s.encryption.Close()
	return errors.Join(s.appDB.Close(), s.readers.Close(), s.handlerDB.Close(), s.writer.close())
}
