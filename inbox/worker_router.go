package inbox

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/payload"
)

// routerBatchSize is how many replayed events are routed in one commit.
const routerBatchSize = 64

// maxOrderedRouterAttempts is how many times a failed claim on a router is retried ahead of later events.
const maxOrderedRouterAttempts = 5

// mustRetryFirst reports whether t is a router's claim that was interrupted or failed, and
// that later replayed events must not overtake. A postponed event blocks no other.
func (t *task) mustRetryFirst(result driver.Result) bool {
	isRetry := result.State == driver.Ready || result.State == driver.Waiting && result.Attempt != nil
	return t.destination.router != nil && isRetry && t.claim.AttemptSinceReplay <= maxOrderedRouterAttempts
}

// newRouter returns the pseudo-destination that routes replayed events to the
// destinations of source. See [driver.RouterPrefix].
func newRouter(source *sourceRoutes) *destination {
	return &destination{
		router: source,
		Destination: Destination{
			Name: source.router, Concurrency: routerBatchSize, Timeout: DefaultTimeout,
			Retry: Retry{DefaultAttempts, DefaultRetryInitial, DefaultRetryMax},
		},
	}
}

// newDestinationRouter returns the router that applies d's filters to its replayed deliveries.
func newDestinationRouter(source *sourceRoutes, d *destination) *destination {
	router := newRouter(&sourceRoutes{Source: source.Source, destinations: []*destination{d}, router: driver.DestinationRouter(d.Name)})
	// If it were marked dead, the delivery that awaits it would stay pending.
	router.Retry.Attempts = math.MaxInt32
	return router
}

// rerouteBatch runs a batch of claims on one router, in order, and then calls onFinish.
func (b *Inbox) rerouteBatch(ctx context.Context, tasks []*task, onFinish func(...*task)) {
	defer onFinish(tasks...)
	var (
		routings []driver.Routing
		routed   []*task
	)
	for _, t := range tasks {
		deliveries, err := b.routeReplayed(t)
		if err != nil {
			t.setResult(err)
			continue
		}
		routings = append(routings, driver.Routing{Lease: t.claim.Lease, Deliveries: deliveries})
		routed = append(routed, t)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, DefaultTimeout, errTimeout)
	defer cancel()
	err := b.cfg.Store.Reroute(ctx, b.storeNow(), routings)
	for i, t := range routed {
		t.recorded.Store(err == nil)
		t.setResult(withCancelCause(ctx, err, DefaultTimeout))
		b.notifyWorker(routings[i].Deliveries)
	}
}

// routeReplayed returns the deliveries that the current filters give to the event of a router's task.
func (b *Inbox) routeReplayed(t *task) ([]driver.NewDelivery, error) {
	destination, isDestinationRouter := driver.ParseDestinationRouter(t.destination.Name)
	// An existing delivery is not checked against the source, which may have been renamed.
	isPlaceholder := driver.ParseReplayRequest(t.claim.Nonce).Previous == driver.Unrouted
	e, _, release, err := t.loadEvent()
	if t.start.Store(&attemptStart{b.now(), time.Now(), nil}); err == nil {
		defer release()
	}
	if errors.Is(err, errNotStarted) || errors.Is(err, errNotLoaded) {
		return nil, err
	}
	if isDestinationRouter && isPlaceholder && e.Source != t.destination.router.Name() {
		return nil, nil
	}
	switch {
	case err == nil:
		return b.routeEvent(t.destination.router, e.Event), nil
	case isDestinationRouter && !errors.Is(err, payload.ErrNewerFormat):
		return []driver.NewDelivery{{Destination: destination, State: driver.Dead, RoutingError: formatError(err)}}, nil
	}
	return nil, err
}
