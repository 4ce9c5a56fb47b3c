package sqlstore

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-hookwell/hookwell/internal/encryption"
	"github.com/go-hookwell/hookwell/internal/wait"
)

// The key registry is a metadata entry for each key that stored data may need, so that opening a
// store scans no events. A store registers its first key before it encrypts with it. Reencrypt marks
// the other entries as retiring, and deletes them unless a store has set them back to keyActive.
const (
	keyEntryPrefix = "encryption_keys/"
	keyActive      = "active"

	// keyRefreshInterval is how often a store checks that its first key's entry is keyActive.
	keyRefreshInterval = time.Second
)

// EncryptionOptions are the arguments of a store's encryption options.
type EncryptionOptions struct {
	// Keys is nil if encryption is off.
	Keys []string
	// SkipKeyCheck is for a caller that writes no content: keys are neither checked nor registered.
	SkipKeyCheck bool
}

// Encryption is the encryption state of one open store. The zero value has no keys.
type Encryption struct {
	keyring atomic.Pointer[encryption.Keyring]

	store    *Store
	readOnly bool

	mu sync.Mutex // serializes changes of keyring, and guards the fields below
	// stopRefresh, unless nil, ends the refreshKey goroutine and waits for it.
	stopRefresh func()
	closed      bool
}

// Open applies options to the store, which must have been created with e.
func (e *Encryption) Open(ctx context.Context, store *Store, mode OpenMode, options EncryptionOptions) (err error) {
	e.store, e.readOnly = store, mode.ReadOnly()
	var keyring *encryption.Keyring
	if options.Keys != nil {
		if keyring, err = encryption.NewKeyring(options.Keys); err != nil {
			return err
		}
	}
	if options.SkipKeyCheck {
		e.keyring.Store(keyring)
		return nil
	}
	return e.setKeyring(ctx, keyring)
}

// Close stops the background work.
func (e *Encryption) Close() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closed = true; e.stopRefresh != nil {
		e.stopRefresh()
	}
}

// SetEncryptionKeys implements driver.Encrypter.
func (s *Store) SetEncryptionKeys(ctx context.Context, keys ...string) error {
	keyring, err := encryption.NewKeyring(keys)
	if err != nil {
		return err
	}
	return s.encryption.setKeyring(ctx, keyring)
}

func (e *Encryption) setKeyring(ctx context.Context, keyring *encryption.Keyring) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closed {
		return errors.New("the store is closed")
	}
	registry, err := e.store.loadKeyRegistry(ctx)
	if err != nil {
		return err
	}
	for _, id := range slices.Sorted(maps.Keys(registry)) {
		if !keyring.HasKey(id) {
			return encryption.MissingKeyError{ID: id}
		}
	}
	if keyring == nil || e.readOnly {
		e.keyring.Store(keyring)
		return nil
	}
	if err := e.store.setKeyEntry(ctx, keyring.PrimaryID(), keyActive); err != nil {
		return err
	}
	if e.keyring.Store(keyring); e.stopRefresh == nil {
		refreshCtx, cancel := context.WithCancel(context.Background())
		var wg sync.WaitGroup
		wg.Go(func() { e.refreshKey(refreshCtx) })
		e.stopRefresh = func() { cancel(); wg.Wait() }
	}
	return nil
}

// refreshKey keeps the first key registered until ctx ends. It writes only if the entry has changed.
func (e *Encryption) refreshKey(ctx context.Context) {
	for wait.Sleep(ctx, keyRefreshInterval) == nil {
		// An error means that the database is unavailable, which intake and workers report.
		registry, err := e.store.loadKeyRegistry(ctx)
		if id := e.keyring.Load().PrimaryID(); err == nil && registry[id] != keyActive {
			_ = e.store.setKeyEntry(ctx, id, keyActive)
		}
	}
}

func (s *Store) loadKeyRegistry(ctx context.Context) (map[encryption.KeyID]string, error) {
	var (
		registry    = map[encryption.KeyID]string{}
		name, value string
	)
	err := s.db.Reader().Query(ctx, `SELECT name, value FROM @marks WHERE name LIKE '`+keyEntryPrefix+`%'`, nil, []any{&name, &value}, func() {
		registry[encryption.KeyID(strings.TrimPrefix(name, keyEntryPrefix))] = value
	})
	return registry, err
}

func (s *Store) setKeyEntry(ctx context.Context, id encryption.KeyID, value string) error {
	return s.db.Write(ctx, func(c Conn) error {
		_, err := c.Exec(ctx, `INSERT INTO @marks (name, value) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = excluded.value`,
			keyEntryPrefix+string(id), value)
		return err
	})
}

// ForgetEncryptionKey implements driver.Encrypter.
func (s *Store) ForgetEncryptionKey(ctx context.Context, keyID string) (found bool, err error) {
	err = s.db.Write(ctx, func(c Conn) error {
		rowCount, err := c.Exec(ctx, `DELETE FROM @marks WHERE name = $1`, keyEntryPrefix+keyID)
		found = rowCount > 0
		return err
	})
	return found && err == nil, err
}
