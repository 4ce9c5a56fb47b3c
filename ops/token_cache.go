package ops

import (
	"context"
	"strings"
	"sync"
	"time"
)

// A snapshot of the tokens is used for tokenCacheTTL after its query started, and that query may
// take tokenQueryTimeout. Each is below the two seconds in which a revocation must take effect.
const (
	tokenCacheTTL     = time.Second
	tokenQueryTimeout = 1500 * time.Millisecond
)

// tokenCache reloads all tokens on demand, so that an idle instance makes no query,
// and any number of requests cause at most one per tokenCacheTTL.
type tokenCache struct {
	mutex    sync.Mutex
	snapshot tokenSnapshot
}

type tokenSnapshot struct {
	loadedAt       time.Time
	byHash, byName map[string]Token
	// err is that of the latest query. The maps are then from the last one that succeeded.
	err error
}

func (c *tokenCache) invalidate() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.snapshot.loadedAt = time.Time{}
}

func (o *Ops) getTokenSnapshot(ctx context.Context) tokenSnapshot {
	c := &o.tokenCache
	c.mutex.Lock()
	defer c.mutex.Unlock()
	now := o.Now()
	if now.Sub(c.snapshot.loadedAt).Abs() < tokenCacheTTL {
		return c.snapshot
	}
	// Other requests share the result, so one client's disconnect must not cancel the query.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tokenQueryTimeout)
	defer cancel()
	stored, err := o.store.ListTokens(ctx)
	if err != nil {
		// The failure is cached from its end, so that waiting requests do not each wait for a timeout.
		c.snapshot.loadedAt, c.snapshot.err = o.Now(), err
		return c.snapshot
	}
	c.snapshot = tokenSnapshot{loadedAt: now, byHash: map[string]Token{}, byName: map[string]Token{}}
	for _, t := range stored {
		c.snapshot.byHash[t.Hash], c.snapshot.byName[t.Name] = newToken(t), newToken(t)
	}
	return c.snapshot
}

// FindTokenBySecret returns the token that has a secret, from a cache that is at most two seconds old.
// It fails while the store does, except for a known [RoleMetrics] token: monitoring must survive an outage.
func (o *Ops) FindTokenBySecret(ctx context.Context, secret string) (t Token, found bool, err error) {
	if !strings.HasPrefix(secret, tokenPrefix) {
		return Token{}, false, nil
	}
	snapshot := o.getTokenSnapshot(ctx)
	if t, found = snapshot.byHash[hashToken(secret)]; snapshot.err != nil && t.Role != RoleMetrics {
		return Token{}, false, snapshot.err
	}
	return t, found, nil
}

// FindTokenByName returns the token that has a name, from the cache of [Ops.FindTokenBySecret].
func (o *Ops) FindTokenByName(ctx context.Context, name string) (t Token, found bool, err error) {
	snapshot := o.getTokenSnapshot(ctx)
	if snapshot.err != nil {
		return Token{}, false, snapshot.err
	}
	t, found = snapshot.byName[name]
	return t, found, nil
}
