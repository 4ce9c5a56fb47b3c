package remote

import (
	"context"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

const (
	// metadataPrefix and a namespace make the name of one provider's metadata value.
	metadataPrefix = "provider_keys/"
	storeTimeout   = 2 * time.Second
	// storeReadInterval limits the reads that unauthenticated requests can cause.
	storeReadInterval = time.Second
	maxSwapAttempts   = 8
)

// GetAuthenticator returns the authenticator of a *hookwell.Source, or nil. The root
// package sets it, so that package inbox reaches a source's keys without a public method.
var GetAuthenticator func(source any) scheme.Authenticator

// MetadataStore is the part of driver.Archive that a KeyStore uses.
type MetadataStore interface {
	ListMetadata(ctx context.Context) (map[string]string, error)
	CompareAndSwapMetadata(ctx context.Context, name, old, value string) (swapped bool, err error)
}

// KeyStore persists the fetched keys that verified a request: at most maxKeyCount
// per provider, shared by all sources and instances. A store error is logged and
// never fails a request, since the key can still be fetched.
type KeyStore struct {
	metadata  MetadataStore
	logger    *slog.Logger
	errorLog  rate.Sometimes
	readGroup singleflight.Group

	mu sync.Mutex
	// snapshot maps a namespace to its keys, as last read or written.
	snapshot map[string]storedKeys
	readAt   time.Time
}

// storedKeys maps a key ID or certificate URL to its key. It is stored as JSON.
type storedKeys map[string]storedKey

type storedKey struct {
	PublicKeyDER []byte    `json:"public_key"`
	ExpiresAt    time.Time `json:"expires_at,omitzero"`
	FetchedAt    time.Time `json:"fetched_at"`
}

// NewKeyStore returns a KeyStore. It accesses metadata only once a request needs a key.
func NewKeyStore(metadata MetadataStore, logger *slog.Logger) *KeyStore {
	return &KeyStore{metadata: metadata, logger: logger, errorLog: rate.Sometimes{Interval: retryInterval}, snapshot: map[string]storedKeys{}}
}

// AttachSource makes a *hookwell.Source use s. It does nothing if the scheme fetches no keys.
func (s *KeyStore) AttachSource(source any) {
	if cache, ok := GetAuthenticator(source).(interface{ setStore(*KeyStore) }); ok {
		cache.setStore(s)
	}
}

func (c *keyCache) setStore(store *KeyStore) {
	if c != nil { // nil in a jwtAuthenticator with a shared secret
		c.store.Store(store)
	}
}

func (s *KeyStore) getKey(ctx context.Context, namespace, name string, now time.Time) (providerKey, bool) {
	stored, isStored := s.getSnapshotKey(namespace, name)
	if !isStored {
		_, _, _ = s.readGroup.Do("", func() (any, error) {
			s.refreshSnapshot(ctx, now)
			return nil, nil
		})
		stored, isStored = s.getSnapshotKey(namespace, name)
	}
	publicKey, err := x509.ParsePKIXPublicKey(stored.PublicKeyDER)
	return providerKey{publicKey: publicKey, expiresAt: stored.ExpiresAt, fetchedAt: stored.FetchedAt}, isStored && err == nil
}

func (s *KeyStore) getSnapshotKey(namespace, name string) (storedKey, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	stored, isStored := s.snapshot[namespace][name]
	return stored, isStored
}

// refreshSnapshot runs only in s.readGroup, which guards s.readAt.
func (s *KeyStore) refreshSnapshot(ctx context.Context, now time.Time) {
	if now.Sub(s.readAt).Abs() < storeReadInterval {
		return
	}
	s.readAt = now
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	values, err := s.metadata.ListMetadata(ctx)
	if err != nil {
		s.logError(err)
		return
	}
	snapshot := map[string]storedKeys{}
	for name, value := range values {
		if namespace, ok := strings.CutPrefix(name, metadataPrefix); ok {
			snapshot[namespace] = decodeKeys(value)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.snapshot = snapshot
}

// decodeKeys treats an invalid value as empty, so that the next write replaces it.
func decodeKeys(value string) storedKeys {
	var keys storedKeys
	if json.Unmarshal([]byte(value), &keys) != nil || keys == nil {
		return storedKeys{}
	}
	return keys
}

// saveKey writes a key at most once per refreshInterval, however many sources use it.
func (s *KeyStore) saveKey(ctx context.Context, namespace, name string, key providerKey) {
	der, err := x509.MarshalPKIXPublicKey(key.publicKey)
	if err != nil {
		s.logError(err)
		return
	}
	stored, _ := s.getSnapshotKey(namespace, name)
	if slices.Equal(stored.PublicKeyDER, der) && stored.ExpiresAt.Equal(key.expiresAt) && key.fetchedAt.Sub(stored.FetchedAt) < refreshInterval {
		return
	}
	s.logError(s.updateKeys(ctx, namespace, func(keys storedKeys) {
		delete(keys, name)
		for len(keys) >= maxKeyCount {
			delete(keys, slices.MinFunc(slices.Collect(maps.Keys(keys)), func(a, b string) int {
				return keys[a].FetchedAt.Compare(keys[b].FetchedAt)
			}))
		}
		keys[name] = storedKey{PublicKeyDER: der, ExpiresAt: key.expiresAt, FetchedAt: key.fetchedAt}
	}))
}

func (s *KeyStore) deleteKey(ctx context.Context, namespace, name string) {
	s.logError(s.updateKeys(ctx, namespace, func(keys storedKeys) { delete(keys, name) }))
}

// updateKeys applies modify by compare-and-swap, which keeps concurrent writes of other instances.
func (s *KeyStore) updateKeys(ctx context.Context, namespace string, modify func(storedKeys)) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	name := metadataPrefix + namespace
	for range maxSwapAttempts {
		values, err := s.metadata.ListMetadata(ctx)
		if err != nil {
			return err
		}
		keys := decodeKeys(values[name])
		modify(keys)
		value, err := json.Marshal(keys)
		if err != nil {
			return err
		}
		swapped, err := s.metadata.CompareAndSwapMetadata(ctx, name, values[name], string(value))
		if err != nil {
			return err
		}
		if swapped {
			s.mu.Lock()
			s.snapshot[namespace] = keys
			s.mu.Unlock()
			return nil
		}
	}
	return fmt.Errorf("compare-and-swap of %q conflicted %d times", name, maxSwapAttempts)
}

func (s *KeyStore) logError(err error) {
	if err != nil {
		s.errorLog.Do(func() { s.logger.Warn("reading or writing provider keys in the store failed", "error", err) })
	}
}
