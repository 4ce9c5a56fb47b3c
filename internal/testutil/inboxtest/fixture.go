// Package inboxtest provides the inbox fixture and the assertions that this module's tests share.
package inboxtest

import (
	"cmp"
	"context"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/internal/testutil/logtest"
	"github.com/go-hookwell/hookwell/ops"
)

// The names of a fixture's source and destinations, unless the test sets others.
const (
	DefaultSource      = "pay"
	DefaultDestination = "app"
)

// SystemClock is an inbox.Config.Clock that reads time.Now, for tests in a
// synctest bubble or on real time. The fixture's Clock is then nil, and Advance is unavailable.
type SystemClock struct{}

// Now returns time.Now.
func (SystemClock) Now() time.Time { return time.Now() }

// Fixture is a real inbox, with its dependencies exposed to the test.
type Fixture struct {
	*hookwelltest.Inbox
	T     testing.TB
	Store inbox.Store
	// Source is the first of Config.Sources. Send and NewRequest sign for it.
	Source *hookwell.Source
	// Logs contains the log output, unless Config.Logger was set.
	Logs *logtest.Buffer

	config inbox.Config
}

// New returns a fixture. Unset fields of config default to an in-memory store, a
// [hookwelltest.Clock], a logger that writes to Logs, and a "standard" source named
// [DefaultSource]. Destinations default to the name [DefaultDestination] and the first source.
func New(t testing.TB, config inbox.Config) *Fixture {
	t.Helper()
	return newFixture(t, config, new(logtest.Buffer))
}

// NewPeer returns another instance of the inbox, with the same Logs. The store,
// clock, logger and sources that config does not set are those of f.
func (f *Fixture) NewPeer(config inbox.Config) *Fixture {
	f.T.Helper()
	config.Store = cmp.Or(config.Store, f.Store)
	config.Clock = cmp.Or(config.Clock, f.config.Clock)
	config.Logger = cmp.Or(config.Logger, f.config.Logger)
	if config.Sources == nil {
		config.Sources = f.config.Sources
	}
	return newFixture(f.T, config, f.Logs)
}

func newFixture(t testing.TB, config inbox.Config, logs *logtest.Buffer) *Fixture {
	t.Helper()
	if config.Store == nil {
		config.Store = hookwelltest.NewStore(t)
	}
	if config.Clock == nil {
		config.Clock = hookwelltest.NewClock()
	}
	config.Logger = cmp.Or(config.Logger, logs.Logger())
	if len(config.Sources) == 0 {
		source := hookwell.SourceConfig{Name: DefaultSource, Scheme: "standard", Logger: config.Logger}
		config.Sources = []*hookwell.Source{hookwelltest.NewSource(t, source)}
	}
	f := &Fixture{T: t, Store: config.Store, Source: config.Sources[0], Logs: logs}
	config.Destinations = f.WithDefaults(config.Destinations...)
	f.config = config
	if _, isTestClock := config.Clock.(*hookwelltest.Clock); isTestClock {
		f.Inbox = hookwelltest.NewInbox(t, config)
		return f
	}
	// hookwelltest accepts only its own clock, so replace the parts that read the clock.
	f.Inbox = hookwelltest.NewInbox(t, inbox.Config{Store: config.Store, Sources: config.Sources, Logger: config.Logger})
	var err error
	f.Inbox.Inbox, err = inbox.New(config)
	RequireNoError(t, err)
	f.Clock, f.Ops = nil, ops.New(config.Store, ops.WithClock(config.Clock))
	return f
}

// WithDefaults returns a copy of destinations in which each has a name and a source.
func (f *Fixture) WithDefaults(destinations ...inbox.Destination) []inbox.Destination {
	destinations = slices.Clone(destinations)
	for i, d := range destinations {
		destinations[i].Name, destinations[i].Source = cmp.Or(d.Name, DefaultDestination), cmp.Or(d.Source, f.Source.Name())
	}
	return destinations
}

// NewRequest returns a signed request that delivers event to Source.
func (f *Fixture) NewRequest(event hookwell.Event) *http.Request {
	f.T.Helper()
	return hookwelltest.Request(f.T, f.Source, "/webhooks/"+f.Source.Name(), event)
}

// Send posts each event to Source, and stops the test unless the response is 2xx.
func (f *Fixture) Send(events ...hookwell.Event) {
	f.T.Helper()
	for _, event := range events {
		f.Post(f.Source, event)
	}
}

// StartWorker runs the inbox's worker until stop is called or the test ends.
// Every call of stop returns Run's error.
func (f *Fixture) StartWorker() (stop func() error) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- f.Run(ctx) }()
	stop = sync.OnceValue(func() error {
		cancel()
		return <-done
	})
	f.T.Cleanup(func() { _ = stop() })
	return stop
}

// Serve passes request to handler, and returns the response.
func Serve(handler http.Handler, request *http.Request) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, request)
	return response
}
