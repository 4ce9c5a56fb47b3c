// Package inbox receives webhooks durably. It verifies each request, stores it
// once, responds, and then delivers its events with retries.
//
// An [Inbox] is the http.Handler that receives, and [Inbox.Run] delivers. A success response means
// that the event is on disk. Delivery is at least once, and exactly once for a handler made with
// [InTx].
package inbox

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/lograte"
	"github.com/go-hookwell/hookwell/internal/remote"
)

// Store is the database behind an inbox, from package sqlite or postgres.
type Store = driver.Store

// Defaults for the fields of [Config].
const (
	DefaultLease         = 15 * time.Second
	DefaultCommitTimeout = 5 * time.Second
	DefaultStopGrace     = 5 * time.Second
	DefaultMaxWaiting    = 128 << 20
)

// Config describes an inbox. Only Store is required.
type Config struct {
	Store        Store
	Sources      []*hookwell.Source
	Destinations []Destination

	// ReceiveOnly leaves delivery and retention to other instances. Run is then only needed to save
	// the counters that operators see.
	ReceiveOnly bool

	Retention Retention

	// Lease is how long a delivery stays claimed after its last renewal. It is renewed while the
	// handler runs, so it does not limit the handler's duration.
	Lease time.Duration
	// CommitTimeout is how long a request may wait for the store before it gets 503.
	CommitTimeout time.Duration
	// StopGrace is how long running handlers get to finish after Run's context ends.
	StopGrace time.Duration
	// MaxWaiting bounds the bytes that wait for a commit. Past it, requests get 503.
	MaxWaiting int64
	// MaxUnverified bounds the bytes held for bodies that are not verified yet.
	// The default is [hookwell.DefaultBudget].
	MaxUnverified int64

	// Clock determines when deliveries are due. If nil, the store's clock is used.
	Clock hookwell.Clock
	// Logger defaults to slog.Default.
	Logger    *slog.Logger
	Observers []Observer
}

// Inbox stores the events of its sources and delivers them to its destinations.
// It is safe for concurrent use.
type Inbox struct {
	cfg    Config
	log    *slog.Logger
	routes atomic.Pointer[routingTable]
	// registry is allocated separately, so that its cleanups do not keep the inbox and its sources reachable.
	registry  *sourceRegistry
	budget    *hookwell.Budget
	committer committer
	counters  counterBuffer
	probe     readinessProbe
	// keyStore persists the keys that sources fetch from their providers.
	keyStore *remote.KeyStore

	// isStoreRemote is set if waiting for the network takes longer than the store's own work.
	isStoreRemote bool
	events        *eventCache
	erasures      erasureQueue
	wakeups       wakeups
	// wake signals the worker that there are wakeups or finished tasks, and pollNow its poller.
	wake, pollNow chan struct{}
	isRunning     atomic.Bool

	// Senders control how often these messages occur, so they are rate limited.
	unstoredLog, duplicateLog, unroutedLog, routingErrorLog, counterLog lograte.Limiter
}

// New validates cfg and returns an inbox that is ready to receive.
func New(cfg Config) (*Inbox, error) {
	if cfg.Store == nil {
		return nil, errors.New("inbox: Config.Store is nil: open one with package sqlite or postgres")
	}
	if cfg.CommitTimeout < 0 || cfg.StopGrace < 0 || cfg.MaxWaiting < 0 || cfg.MaxUnverified < 0 {
		return nil, fmt.Errorf("inbox: Config.CommitTimeout, StopGrace, MaxWaiting and MaxUnverified must be >= 0, got %s, %s, %d and %d",
			cfg.CommitTimeout, cfg.StopGrace, cfg.MaxWaiting, cfg.MaxUnverified)
	}
	cfg.Lease = cmp.Or(cfg.Lease, DefaultLease)
	if cfg.Lease < minLease {
		return nil, fmt.Errorf("inbox: Config.Lease must be >= %s, got %s: a shorter lease cannot be renewed in time", minLease, cfg.Lease)
	}
	cfg.CommitTimeout = cmp.Or(cfg.CommitTimeout, DefaultCommitTimeout)
	cfg.StopGrace = cmp.Or(cfg.StopGrace, DefaultStopGrace)
	cfg.MaxWaiting = cmp.Or(cfg.MaxWaiting, DefaultMaxWaiting)
	b := &Inbox{
		cfg:      cfg,
		registry: &sourceRegistry{},
		log:      cmp.Or(cfg.Logger, slog.Default()),
		budget:   hookwell.NewBudget(cmp.Or(cfg.MaxUnverified, hookwell.DefaultBudget)),
		wake:     make(chan struct{}, 1),
		pollNow:  make(chan struct{}, 1),
		events:   newEventCache(cfg.Store),
	}
	if store, ok := cfg.Store.(driver.Remote); ok {
		b.isStoreRemote = store.RoundTripTime() >= minRemoteRoundTrip
	}
	b.cfg.Sources, b.cfg.Destinations = nil, nil // They must not outlive a Reconfigure.
	b.committer.inbox = b
	b.keyStore = remote.NewKeyStore(cfg.Store, b.log)
	if err := b.Reconfigure(cfg.Sources, cfg.Destinations, cfg.Retention); err != nil {
		return nil, err
	}
	return b, nil
}

const (
	minLease           = 100 * time.Millisecond
	minRemoteRoundTrip = 250 * time.Microsecond
)

// Reconfigure replaces the sources, destinations and retention atomically, or on an error changes
// nothing. Requests and attempts in flight finish with the old configuration. Deliveries to a
// removed destination stay pending until it is added again.
func (b *Inbox) Reconfigure(sources []*hookwell.Source, destinations []Destination, retention Retention) error {
	r, err := newRoutingTable(sources, destinations)
	if err != nil {
		return err
	}
	r.retention = retention
	for _, source := range sources {
		b.keyStore.AttachSource(source)
	}
	b.registry.add(sources)
	b.routes.Store(r)
	sendSignal(b.pollNow)
	return nil
}

// storeNow is the time to pass to the store: zero, unless a clock was injected.
func (b *Inbox) storeNow() time.Time {
	if b.cfg.Clock == nil {
		return time.Time{}
	}
	return b.cfg.Clock.Now()
}

func (b *Inbox) now() time.Time {
	if b.cfg.Clock == nil {
		return time.Now()
	}
	return b.cfg.Clock.Now()
}

// sendSignal sends on c without blocking. Pending signals coalesce.
func sendSignal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
