//go:build linux

package faults

import (
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell/internal/testutil/harness"
	"github.com/go-hookwell/hookwell/internal/testutil/pgtest"
)

var soakFlag = flag.Duration("soak", 20*time.Minute, "duration of the soak test; use at least 8m, because pools and caches grow for up to 2m")

// gauge is a measurement that must not grow by more than 10% plus noise.
type gauge struct {
	name     string
	noise    float64
	readings []float64
}

// computeMedians returns the medians of the second quarter of the readings, when caches are full,
// and of the last.
func (g gauge) computeMedians() (early, late float64) {
	quarter := len(g.readings) / 4
	median := func(from int) float64 { return slices.Sorted(slices.Values(g.readings[from:][:quarter]))[quarter/2] }
	return median(quarter), median(len(g.readings) - quarter)
}

func (g gauge) hasGrown() bool {
	early, late := g.computeMedians()
	return late > 1.1*early+g.noise
}

func TestGaugeDetectsOnlySustainedGrowth(t *testing.T) {
	leak, steady := gauge{noise: 5}, gauge{noise: 5}
	for i := range 100 {
		leak.readings = append(leak.readings, float64(50+i/3))
		steady.readings = append(steady.readings, float64(min(5*i, 50)+i%10/9*i))
	}
	if !leak.hasGrown() || steady.hasGrown() {
		t.Errorf("the leak grew: %t; the steady one grew: %t", leak.hasGrown(), steady.hasGrown())
	}
}

// TestSoak runs the binary on both stores at once, under every usual kind of traffic.
func TestSoak(t *testing.T) {
	requireSlowFlag(t)
	for name, database := range map[string]func(*testing.T) string{
		"sqlite":   func(*testing.T) string { return "" },
		"postgres": func(t *testing.T) string { return pgtest.NewCluster(t).URL() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			runSoak(t, startServer(t, database(t), largeBodyYAML+"retention: {done: 30s, dead: 30s}\n"))
		})
	}
}

func runSoak(t *testing.T, s *testServer) {
	notFoundServer := httptest.NewServer(http.NotFoundHandler())
	defer notFoundServer.Close()
	requireNoError(t, s.Stop())
	rare := `when: 'body.id.endsWith("00")'`
	s.config = s.config[:strings.Index(s.config, "destinations:")] + harness.FormatDestinations(
		fmt.Sprintf("url: %q, order_by: body.data.object.customer", s.sink.URL+"/app"),
		fmt.Sprintf("url: %q, %s, retry: {attempts: 2, initial: 100ms}", notFoundServer.URL, rare),
		"command: [wc, -c], "+rare,
	)
	s.start()

	gauges := []gauge{{name: "goroutines", noise: 10}, {name: "descriptors", noise: 10}, {name: "resident MB", noise: 10}, {name: "heap goal MB", noise: 4}}
	s.load.Limit, s.load.SendsPerEvent, s.load.Delay = 400, 2, 5*time.Millisecond
	forged := s.load
	forged.Secret, forged.Limit = "wrong secret", 50
	reloads := 0
	for startedAt := time.Now(); time.Since(startedAt) < *soakFlag || len(gauges[0].readings) < 4; {
		// Every connection is new, and some close before their request is complete.
		stalled := s.openStalledUploads(5)
		sent := s.load.Run(t.Context())
		if time.Since(startedAt) > time.Duration(reloads)*10*time.Second {
			requireNoError(t, s.Signal(syscall.SIGHUP))
			reloads++
		}
		if result := forged.Run(t.Context()); len(result.Acked) > 0 {
			t.Fatalf("forged requests got %v", result.Statuses)
		}
		for _, conn := range stalled {
			conn.Close()
		}
		s.requireAllDelivered(sent)
		s.load.First = sent.Next
		for _, path := range []string{"/api/status", "/api/events"} {
			_, err := s.deployment.GetAdmin(path)
			requireNoError(t, err)
		}

		used, err := s.ReadUsage()
		requireNoError(t, err)
		for i, reading := range []float64{s.readMetric("go_goroutines"), float64(used.Descriptors), used.RSS, s.readMetric("go_memstats_next_gc_bytes") / 1e6} {
			gauges[i].readings = append(gauges[i].readings, reading)
		}
	}
	requireNoError(t, s.Stop())
	t.Logf("%d events and %d reloads", s.load.First, reloads)
	for _, g := range gauges {
		early, late := g.computeMedians()
		if t.Logf("%s: %.0f in the second quarter, %.0f in the last", g.name, early, late); g.hasGrown() {
			t.Errorf("%s grew", g.name)
		}
	}
}

func (s *testServer) readMetric(name string) float64 {
	text, err := s.deployment.GetAdmin("/metrics")
	requireNoError(s.t, err)
	found := regexp.MustCompile(`(?m)^` + name + ` (\S+)$`).FindSubmatch(text)
	if found == nil {
		s.t.Fatalf("there is no metric %s", name)
	}
	value, err := strconv.ParseFloat(string(found[1]), 64)
	requireNoError(s.t, err)
	return value
}
