package remote

import (
	"cmp"
	"context"
	"crypto"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

const (
	maxKeyCount = 64
	// A key is fetched again after refreshInterval, and then once per retryInterval
	// while that fails. cacheEntry.isUsable applies maxStaleAge.
	refreshInterval = time.Hour
	retryInterval   = time.Minute
	maxStaleAge     = 24 * time.Hour
	// A request names its key before it is verified, so forged requests could use up
	// any rate limit on fetches by name. Those fetches wait in a FIFO queue instead.
	maxConcurrentFetches = 64
	fetchQueueTimeout    = 5 * time.Second
	// The rate limit for key sets and SNS subscription confirmations.
	fetchBurst    = 5
	fetchInterval = 10 * time.Second
)

var errUnknownKey = scheme.NewFailure(scheme.SignatureMismatch, "the key ID or certificate URL in the request is unknown to the provider, or expired")

// providerKey is a public key that a provider publishes.
type providerKey struct {
	publicKey crypto.PublicKey
	expiresAt time.Time // zero if the key has no expiry
	fetchedAt time.Time
}

type cacheEntry struct {
	providerKey
	attemptedAt time.Time // the last fetch, successful or not
	verifiedAt  time.Time // the last request that the key verified
	nextSaveAt  time.Time
	// isRemoved is true if the provider responded 404 or 410 since fetchedAt.
	isRemoved bool
}

// isUsable reports whether the key may verify requests while fetches fail. A key
// with an expiry needs no age limit, unless the provider has removed it.
func (e cacheEntry) isUsable(now time.Time) bool {
	return e.publicKey != nil && (now.Sub(e.fetchedAt) < maxStaleAge || !e.expiresAt.IsZero() && !e.isRemoved)
}

func (e cacheEntry) needsFetch(now time.Time) bool {
	return !e.isUsable(now) || now.Sub(e.fetchedAt) >= refreshInterval && e.isRefreshAllowed(now)
}

func (e cacheEntry) isRefreshAllowed(now time.Time) bool {
	return e.publicKey != nil && now.Sub(e.attemptedAt) >= retryInterval
}

// loadFunc fetches the named key and any others in the same response. If the key
// is invalid, it omits the name or returns a *scheme.Failure. Other errors are transient.
type loadFunc func(ctx context.Context, name string) (map[string]providerKey, error)

// keyCache contains the fetched keys of one source.
type keyCache struct {
	verifier *scheme.Verifier
	// namespace identifies the provider in a KeyStore.
	namespace string
	loadKeys  loadFunc
	// keySetLimiter is set if each fetch returns all of the provider's keys. A forged
	// request then fetches the real key too, so a rate limit cannot starve it.
	keySetLimiter *rate.Limiter
	fetchSlots    *semaphore.Weighted
	fetchGroup    singleflight.Group
	store         atomic.Pointer[KeyStore]

	mu      sync.Mutex
	entries map[string]cacheEntry
}

func newKeyCache(verifier *scheme.Verifier, namespace string, loadKeys loadFunc) *keyCache {
	return &keyCache{
		verifier: verifier, namespace: namespace, loadKeys: loadKeys,
		fetchSlots: semaphore.NewWeighted(maxConcurrentFetches), entries: map[string]cacheEntry{},
	}
}

// getKeys returns the source's configured keys or, if it has none, the provider's key of that name.
func (c *keyCache) getKeys(r *scheme.Request, name string) ([]*scheme.Key, error) {
	if len(c.verifier.Keys) > 0 {
		return c.verifier.Keys, nil
	}
	key, err := c.resolveKey(r.Context, name)
	if err != nil {
		return nil, err
	}
	if !key.expiresAt.IsZero() && r.Now().After(key.expiresAt) {
		return nil, errUnknownKey
	}
	return []*scheme.Key{{Public: key.publicKey}}, nil
}

// resolveKey looks in memory, then in the store, then at the provider.
func (c *keyCache) resolveKey(ctx context.Context, name string) (providerKey, error) {
	now, entry := c.verifier.Now(), c.getEntry(name)
	if entry.publicKey == nil {
		entry = c.restoreEntry(ctx, name, now)
	}
	if !entry.needsFetch(now) {
		return entry.providerKey, nil
	}
	// retryInterval already limits the refresh of a cached key, so that skips the queue.
	if !entry.isRefreshAllowed(now) {
		queueCtx, cancel := context.WithTimeout(ctx, fetchQueueTimeout)
		defer cancel()
		if c.fetchSlots.Acquire(queueCtx, 1) != nil {
			return providerKey{}, scheme.NewFailure(scheme.KeyUnavailable,
				fmt.Sprintf("request was canceled or waited %s behind %d concurrent key fetches", fetchQueueTimeout, maxConcurrentFetches))
		}
		defer c.fetchSlots.Release(1)
	}
	key, err, _ := c.fetchGroup.Do(name, func() (any, error) { return c.fetchKey(ctx, name) })
	return key.(providerKey), err
}

func (c *keyCache) restoreEntry(ctx context.Context, name string, now time.Time) cacheEntry {
	store := c.store.Load()
	if store == nil {
		return cacheEntry{}
	}
	key, isStored := store.getKey(ctx, c.namespace, name, now)
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, isCached := c.entries[name]; isStored && !isCached {
		c.putEntry(name, cacheEntry{providerKey: key, attemptedAt: key.fetchedAt, verifiedAt: key.fetchedAt})
	}
	return c.entries[name]
}

func (c *keyCache) fetchKey(ctx context.Context, name string) (providerKey, error) {
	now, entry := c.verifier.Now(), c.getEntry(name)
	if !entry.needsFetch(now) { // another request fetched it meanwhile
		return entry.providerKey, nil
	}
	if c.keySetLimiter != nil && !entry.isRefreshAllowed(now) && !c.keySetLimiter.AllowN(now, 1) {
		return providerKey{}, scheme.NewFailure(scheme.KeyUnavailable,
			fmt.Sprintf("key ID is not cached, and the key set is fetched at most once per %s", fetchInterval))
	}
	keys, err := c.loadKeys(ctx, name)
	if _, isInvalid := errors.AsType[*scheme.Failure](err); err != nil && !isInvalid {
		return c.recordFetchError(name, now, err)
	}

	c.mu.Lock()
	for keyName, key := range keys {
		key.fetchedAt = now
		c.putEntry(keyName, cacheEntry{providerKey: key, attemptedAt: now, verifiedAt: c.entries[keyName].verifiedAt})
	}
	key, isValid := keys[name]
	if !isValid {
		delete(c.entries, name)
	}
	c.mu.Unlock()

	if isValid {
		return key, nil
	}
	if store := c.store.Load(); store != nil && !entry.verifiedAt.IsZero() {
		store.deleteKey(ctx, c.namespace, name)
	}
	return providerKey{}, cmp.Or(err, errUnknownKey)
}

// recordFetchError returns the cached key if it is still usable.
func (c *keyCache) recordFetchError(name string, now time.Time, err error) (providerKey, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if entry, isCached := c.entries[name]; isCached {
		status, _ := errors.AsType[statusError](err)
		entry.attemptedAt = now
		entry.isRemoved = entry.isRemoved || status == http.StatusNotFound || status == http.StatusGone
		c.entries[name] = entry
		if entry.isUsable(now) {
			return entry.providerKey, nil
		}
	}
	return providerKey{}, scheme.NewFailure(scheme.KeyUnavailable, "fetch the provider's key: "+err.Error())
}

// markVerified records that the named key verified a request, and persists the key.
func (c *keyCache) markVerified(ctx context.Context, name string) {
	now, store := c.verifier.Now(), c.store.Load()
	c.mu.Lock()
	entry, isCached := c.entries[name]
	needsSave := isCached && store != nil && !now.Before(entry.nextSaveAt)
	if needsSave {
		// saveKey skips a key that is stored, so this is also the retry after a failed write.
		entry.nextSaveAt = now.Add(retryInterval)
	}
	if isCached {
		entry.verifiedAt = now
		c.entries[name] = entry
	}
	c.mu.Unlock()
	if needsSave {
		store.saveKey(ctx, c.namespace, name, entry.providerKey)
	}
}

func (c *keyCache) getEntry(name string) cacheEntry {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.entries[name]
}

// putEntry evicts the least recently verified key if the cache is full, so that keys
// named by forged requests cannot evict one in use. The caller must lock c.mu.
func (c *keyCache) putEntry(name string, entry cacheEntry) {
	if _, isCached := c.entries[name]; !isCached && len(c.entries) == maxKeyCount {
		delete(c.entries, slices.MinFunc(slices.Collect(maps.Keys(c.entries)), func(a, b string) int {
			return cmp.Or(c.entries[a].verifiedAt.Compare(c.entries[b].verifiedAt), c.entries[a].fetchedAt.Compare(c.entries[b].fetchedAt))
		}))
	}
	c.entries[name] = entry
}
