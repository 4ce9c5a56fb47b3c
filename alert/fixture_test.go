package alert_test

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/alert"
	"github.com/go-hookwell/hookwell/hookwelltest"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/ops"
)

// fixture is an inbox, and a receiver that verifies what is posted to it.
type fixture struct {
	*inboxtest.Fixture
	cfg alert.Config
	// sleep replaces the wait between two posts.
	sleep      func(time.Duration)
	retryAfter string

	mu     sync.Mutex
	status int
	posts  []hookwell.Event
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{Fixture: inboxtest.New(t, inbox.Config{}), status: http.StatusOK, sleep: func(time.Duration) {}}
	secret := hookwelltest.Secret(t, "standard")
	receiver := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: "standard", Secrets: []string{secret}, Clock: f.Clock})
	server := httptest.NewServer(receiver.Handler(func(w http.ResponseWriter, _ *http.Request, e hookwell.Event) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.posts = append(f.posts, e)
		w.Header().Set("Retry-After", f.retryAfter)
		w.WriteHeader(f.status)
	}))
	t.Cleanup(server.Close)
	f.cfg = alert.Config{
		Ops: f.Ops, URL: server.URL + "/services/private-path", Secret: secret,
		Logger: slog.New(slog.DiscardHandler),
	}
	return f
}

// runOnce uses a new monitor each time, as after a restart.
func (f *fixture) runOnce() error {
	m, err := alert.New(f.cfg)
	if err != nil {
		return err
	}
	m.SetSleep(f.sleep)
	return m.RunOnce(f.T.Context())
}

// expectPostsAfter advances the clock by d, and runs four monitors concurrently. Each post must contain its text.
func (f *fixture) expectPostsAfter(d time.Duration, texts ...string) []hookwell.Event {
	f.T.Helper()
	f.Clock.Advance(d)
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			if err := f.runOnce(); err != nil {
				f.T.Error(err)
			}
		})
	}
	wg.Wait()
	posts := f.takePosts(http.StatusOK)
	if !slices.EqualFunc(posts, texts, func(e hookwell.Event, text string) bool {
		var slack struct{ Text string }
		return json.Unmarshal(e.Body, &slack) == nil && strings.Contains(slack.Text, text) && e.Header.Get("Content-Type") == "application/json"
	}) {
		for _, e := range posts {
			f.T.Logf("posted %s", e.Body)
		}
		f.T.Fatalf("got %d posts, expected %q", len(posts), texts)
	}
	return posts
}

// takePosts returns and clears the recorded posts, and sets the status of later responses.
func (f *fixture) takePosts(status int) (posts []hookwell.Event) {
	f.mu.Lock()
	defer f.mu.Unlock()
	posts, f.posts, f.status = f.posts, nil, status
	return posts
}

func (f *fixture) appendDelivery(destination string, state driver.State) {
	_, err := f.Store.Append(f.T.Context(), f.Clock.Now(), []driver.Record{{
		Event: &driver.Event{Source: "shop", Payload: []byte{0}}, Deliveries: []driver.NewDelivery{{Destination: destination, State: state}},
	}})
	inboxtest.RequireNoError(f.T, err)
}

func (f *fixture) discardAll() {
	_, err := f.cfg.Ops.Discard(f.T.Context(), ops.Filter{}, ops.Action{All: true})
	inboxtest.RequireNoError(f.T, err)
}

func (f *fixture) incrementCounter(kind string, reason hookwell.Reason) {
	f.Clock.Advance(time.Second)
	inboxtest.RequireNoError(f.T, f.Store.AddCounters(f.T.Context(), []driver.Counter{{Kind: kind, Name: "shop", Detail: string(reason), Start: time.Unix(0, 0), Count: 1, Last: f.Clock.Now()}}))
}
