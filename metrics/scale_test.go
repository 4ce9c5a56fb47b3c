package metrics_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell/admin"
	"github.com/go-hookwell/hookwell/hookwelltest"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/internal/testutil/pgtest"
	"github.com/go-hookwell/hookwell/metrics"
	"github.com/go-hookwell/hookwell/ops"
	"github.com/go-hookwell/hookwell/postgres"
)

// largeFixture has a source and a destination of each name.
type largeFixture struct {
	*metrics.Metrics
	ops   *ops.Ops
	store driver.Store
	names []string
}

func newLargeFixture(store driver.Store, nameCount int) *largeFixture {
	f, routes := &largeFixture{store: store}, ops.Routes{Sources: map[string][]string{}, Destinations: map[string]string{}}
	for i := range nameCount {
		name := fmt.Sprintf("shop-%05d", i)
		f.names, routes.Sources[name], routes.Destinations[name] = append(f.names, name), []string{"fingerprint"}, name
	}
	f.ops = ops.New(store, ops.WithRoutes(func() ops.Routes { return routes }))
	f.Metrics = metrics.New(f.ops)
	return f
}

// addTraffic gives each name an event, whose delivery is in state.
func (f *largeFixture) addTraffic(t testing.TB, state driver.State) {
	for names := range slices.Chunk(f.names, 500) {
		var (
			records  []driver.Record
			counters []driver.Counter
		)
		for _, name := range names {
			records = append(records, driver.Record{
				Event: &driver.Event{Source: name, Payload: []byte{0}}, Deliveries: []driver.NewDelivery{{Destination: name, State: state}},
			})
			for kind, detail := range map[string]string{driver.CounterDone: "", driver.CounterSecret: "fingerprint"} {
				counters = append(counters, driver.Counter{Kind: kind, Name: name, Detail: detail, Start: time.Unix(0, 0), Count: 1, Last: time.Now()})
			}
			_, endRequest := f.Observer().Request(nil, name)
			endRequest(inbox.Receipt{Events: make([]inbox.Received, 1)})
			_, endAttempt := f.Observer().Attempt(t.Context(), inbox.Event{Destination: name}, "")
			endAttempt(inbox.Outcome{})
		}
		inboxtest.Must(f.store.Append(t.Context(), time.Time{}, records))
		inboxtest.RequireNoError(t, f.store.AddCounters(t.Context(), counters))
	}
}

func TestLargeConfigurationOmitsZeroSeries(t *testing.T) {
	f := newLargeFixture(hookwelltest.NewStore(t), 250)
	scrapeMetrics := func() string {
		return inboxtest.Serve(f.Handler(), httptest.NewRequest(http.MethodGet, "/", nil)).Body.String()
	}
	inboxtest.RequireEqual(t, "series of idle names", strings.Count(scrapeMetrics(), "shop-"), 0)

	f.addTraffic(t, driver.Dead)
	page := scrapeMetrics()
	for text, expected := range map[string]int{
		`hookwell_dead_deliveries{`: 250, `hookwell_pending_deliveries{`: 0, `hookwell_attempts_total{`: 250,
		`result="unstored"`: 250, `result="repeated"`: 0, `hookwell_attempt_duration_seconds_count{`: 201,
		`hookwell_request_duration_seconds_count{source="(other)"} 50` + "\n": 1,
	} {
		inboxtest.RequireEqual(t, "lines with "+text, strings.Count(page, text), expected)
	}
}

func BenchmarkTenThousandNames(b *testing.B) {
	for storeName, newStore := range map[string]func(*testing.B) driver.Store{
		"SQLite": func(b *testing.B) driver.Store { return hookwelltest.NewStore(b) },
		"PostgreSQL": func(b *testing.B) driver.Store {
			store := inboxtest.Must(postgres.Open(b.Context(), pgtest.URL(b)))
			b.Cleanup(func() { inboxtest.RequireNoError(b, store.Close()) })
			return store
		},
	} {
		for stateName, state := range map[string]driver.State{"Done": driver.Done, "Dead": driver.Dead, "Pending": driver.Ready} {
			b.Run(storeName+"/"+stateName, func(b *testing.B) {
				f, token := newLargeFixture(newStore(b), 10_000), rand.Text()
				f.addTraffic(b, state)
				handler := inboxtest.Must(admin.New(admin.Config{Ops: f.ops, Token: token, Metrics: f.Handler()}))
				for name, path := range map[string]string{"Metrics": "/metrics", "Status": "/api/status"} {
					b.Run(name, func(b *testing.B) {
						request := httptest.NewRequest(http.MethodGet, path, nil)
						request.Header.Set("Authorization", "Bearer "+token)
						size := inboxtest.Serve(handler, request).Body.Len()
						request.Header.Set("Accept-Encoding", "gzip")
						for b.Loop() {
							response := inboxtest.Serve(handler, request)
							inboxtest.RequireEqual(b, "status code", response.Code, http.StatusOK)
							b.ReportMetric(float64(response.Body.Len()), "gzip-bytes")
						}
						b.ReportMetric(float64(size), "bytes")
					})
				}
				b.Run("AlertCheck", func(b *testing.B) {
					for b.Loop() {
						inboxtest.Must(f.ops.FindProblems(b.Context(), ops.Thresholds{}))
					}
				})
			})
		}
	}
}
