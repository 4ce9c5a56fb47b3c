package metrics_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/metrics"
	"github.com/go-hookwell/hookwell/ops"
	"github.com/go-hookwell/hookwell/sqlite"
)

type fixture struct {
	*inboxtest.Fixture
	*metrics.Metrics
	store *sqlite.Store
}

// newFixture has a destination that matches types that start with "a", and fails for all but "a.good".
func newFixture(t testing.TB) *fixture {
	store, clock := hookwelltest.NewStore(t), hookwelltest.NewClock()
	collector := metrics.New(ops.New(store, ops.WithClock(clock), ops.WithRoutes(func() ops.Routes {
		return ops.Routes{Sources: map[string][]string{"pay": nil}, Destinations: map[string]string{"app": "pay"}}
	})))
	source := hookwelltest.NewSource(t, hookwell.SourceConfig{Name: "pay", Scheme: "stripe", Logger: slog.New(slog.DiscardHandler)})
	base := inboxtest.New(t, inbox.Config{
		Store: store, Sources: []*hookwell.Source{source}, Clock: clock, Observers: []inbox.Observer{collector.Observer()},
		Destinations: []inbox.Destination{{
			Types: []string{"a*"}, Retry: inbox.Retry{Attempts: 2},
			Handler: func(_ context.Context, e inbox.Event) error {
				if e.Type != "a.good" {
					return errors.New("cannot handle " + e.Type)
				}
				return nil
			},
		}},
	})
	return &fixture{base, collector, store}
}

// sendEvent ignores the response, unlike Send.
func (f *fixture) sendEvent(id, eventType string) {
	inboxtest.Serve(f.Inbox, f.NewRequest(hookwell.Event{ID: id, Type: eventType}))
}

func (f *fixture) sendUnsigned(path string) {
	inboxtest.Serve(f.Inbox, httptest.NewRequest(http.MethodPost, path, strings.NewReader("{}")))
}

func (f *fixture) scrapeMetrics() string {
	return inboxtest.Serve(f.Handler(), httptest.NewRequest(http.MethodGet, "/", nil)).Body.String()
}

func (f *fixture) expectSamples(samples ...string) {
	f.T.Helper()
	page := f.scrapeMetrics()
	for _, sample := range samples {
		if !strings.Contains(page, "\nhookwell_"+sample+"\n") {
			name, _, _ := strings.Cut(sample, " ")
			f.T.Errorf("expected %s, got %q", sample, regexp.MustCompile(regexp.QuoteMeta(name)+" .*").FindString(page))
		}
	}
}

func TestMetricsReportFailures(t *testing.T) {
	f := newFixture(t)
	f.expectSamples(`requests_total{result="refused",source="pay"} 0`, `attempts_total{destination="app",result="dead"} 0`,
		`last_event_timestamp_seconds{source="pay"} 0`, `oldest_due_age_seconds{destination="app"} 0`)

	receivedAt := f.Clock.Now()
	f.sendUnsigned("/pay")
	f.sendEvent("1", "a.good")
	f.sendEvent("1", "a.good")
	f.sendEvent("2", "a.bad")
	f.sendEvent("3", "unmatched")
	f.Clock.Advance(90 * time.Second)
	f.expectSamples(`pending_deliveries{destination="app"} 2`, `oldest_due_age_seconds{destination="app"} 90`, `oldest_pending_age_seconds{destination="app"} 90`,
		`destination_stalled{destination="app"} 1`)

	f.Drain()
	f.expectSamples(`pending_deliveries{destination="app"} 1`, `destination_stalled{destination="app"} 0`, `oldest_due_age_seconds{destination="app"} 0`)
	f.Clock.Advance(time.Minute)
	f.Drain()
	f.expectSamples(
		`refusals_total{reason="signature_missing",source="pay"} 1`, `requests_total{result="repeated",source="pay"} 1`,
		`events_total{source="pay"} 3`, `unrouted_events{source="pay"} 1`, `request_duration_seconds_count{source="pay"} 4`,
		fmt.Sprintf(`last_event_timestamp_seconds{source="pay"} %g`, float64(receivedAt.Unix())),
		`attempts_total{destination="app",result="done"} 1`, `attempts_total{destination="app",result="retry"} 1`,
		`attempts_total{destination="app",result="dead"} 1`, `dead_deliveries{destination="app"} 1`,
		`delivery_delay_seconds_sum{destination="app"} 90`, `store_up 1`,
	)
}

func TestCountersSurviveStoreFailure(t *testing.T) {
	f := newFixture(t)
	f.store.Close()
	f.sendEvent("1", "a.good")
	f.expectSamples(`store_up 0`, `requests_total{result="unstored",source="pay"} 1`)
}

func TestSenderCannotAddASeries(t *testing.T) {
	f := newFixture(t)
	f.sendUnsigned("/pay")
	before := testutil.CollectAndCount(f)
	for i := range 20 {
		marker := fmt.Sprint("marker", i)
		f.sendEvent(marker, "a"+marker)
		f.sendUnsigned("/" + marker)
		f.sendUnsigned("/pay?" + marker)
	}
	f.Drain()
	if after := testutil.CollectAndCount(f); after != before || strings.Contains(f.scrapeMetrics(), "marker") {
		t.Errorf("%d series became %d", before, after)
	}
}

func TestNamesPassLintAndMatchDocs(t *testing.T) {
	f := newFixture(t)
	f.sendUnsigned("/pay")
	if problems, err := testutil.CollectAndLint(f); err != nil || len(problems) > 0 {
		t.Error(problems, err)
	}
	manual, err := os.ReadFile("../docs/monitoring.md")
	inboxtest.RequireNoError(t, err)
	page := f.scrapeMetrics()
	for _, name := range regexp.MustCompile(`\bhookwell_\w+`).FindAllString(string(manual), -1) {
		if !strings.Contains(page, "\n"+name) {
			t.Errorf("the manual names %s, which does not exist", name)
		}
	}
	for _, m := range regexp.MustCompile(`# TYPE (hookwell_\w+)`).FindAllStringSubmatch(page, -1) {
		if !strings.Contains(string(manual), "`"+m[1]+"`") {
			t.Errorf("the manual lacks %s", m[1])
		}
	}
}

func BenchmarkObserveRequest(b *testing.B) {
	observe, receipt := newFixture(b).Observer().Request, inbox.Receipt{Events: make([]inbox.Received, 1)}
	b.ReportAllocs()
	for b.Loop() {
		_, end := observe(nil, "pay")
		end(receipt)
	}
}
