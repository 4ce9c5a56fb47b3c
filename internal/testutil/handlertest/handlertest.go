// Package handlertest runs destinations in an [inboxtest.Fixture], and records the
// results that are written to the store.
package handlertest

import (
	"context"
	"testing"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
)

// Fixture is an in-memory inbox with one source.
type Fixture struct {
	*inboxtest.Fixture
	store *recordingStore
}

// New returns a fixture for source. Unless config sets a clock, it runs on real time.
func New(t testing.TB, source *hookwell.Source, config inbox.Config) *Fixture {
	t.Helper()
	store := &recordingStore{Store: hookwelltest.NewStore(t)}
	config.Store, config.Sources = store, []*hookwell.Source{source}
	if config.Clock == nil {
		config.Clock = inboxtest.SystemClock{}
	}
	return &Fixture{inboxtest.New(t, config), store}
}

// Results runs all due deliveries, and returns their results.
func (f *Fixture) Results() []driver.Result {
	f.T.Helper()
	f.store.results = nil
	f.Drain()
	return f.store.results
}

// Result runs the due delivery, and fails the test unless there is exactly one.
func (f *Fixture) Result() driver.Result {
	f.T.Helper()
	results := f.Results()
	inboxtest.RequireEqual(f.T, "attempt count", len(results), 1)
	return results[0]
}

type recordingStore struct {
	inbox.Store
	results []driver.Result
}

func (s *recordingStore) Work(ctx context.Context, request driver.WorkRequest) (driver.WorkResponse, error) {
	s.results = append(s.results, request.Results...)
	return s.Store.Work(ctx, request)
}
