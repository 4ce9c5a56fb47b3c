//go:build linux

package main

import (
	"encoding/xml"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell/internal/testutil/pgtest"
)

func TestMain(m *testing.M) {
	if os.Getenv(peerVariable) != "" {
		main()
	}
	os.Exit(m.Run())
}

func TestTrialsProduceResults(t *testing.T) {
	if testing.Short() {
		t.Skip("starts processes")
	}
	for on, names := range map[store]string{
		onSQLite:   `^(intake|forward|idle|backlog-.*|admin-overview|replay|command)/sqlite|^forged|^verify/(github|stripe)|^scheme/twilio`,
		onPostgres: `^(intake|forward|transaction)/postgres`,
	} {
		t.Run(on.name, func(t *testing.T) {
			rows := runBriefly(t, on, options{set: "all", rows: names})
			var svg struct {
				Bars []struct{} `xml:"rect"`
			}
			if err := xml.Unmarshal([]byte(renderChart(rows)), &svg); err != nil || len(svg.Bars) != 6 {
				t.Errorf("the chart has %d rectangles, expected a background and five bars: %v", len(svg.Bars), err)
			}
		})
	}
}

func TestEngineTrialsProduceResults(t *testing.T) {
	if testing.Short() {
		t.Skip("starts processes")
	}
	for on, names := range map[store]string{
		onSQLite:   `^(routes|large-random|failing-events|throttled|batch-one-key)/sqlite`,
		onPostgres: `^(routes|old-snapshot-16|remote-intake-4|remote-forward)/postgres`,
	} {
		t.Run(on.name, func(t *testing.T) {
			sizes := engineSizes{routeCount: 20, idleTime: 100 * time.Millisecond, largeBodySize: 300 << 10, failingEventCount: 2, orderedEventCount: 200, batchItemCount: 50}
			runBriefly(t, on, options{set: "engine", rows: names, sizes: sizes, linkDelay: 500 * time.Microsecond})
		})
	}
}

// runBriefly runs one short round, and checks that each variant and target has a result.
func runBriefly(t *testing.T, on store, o options) []row {
	if on == onPostgres {
		pgtest.URL(t) // It skips where there is no PostgreSQL.
	}
	o.rounds, o.duration, o.backlog = 1, 100*time.Millisecond, 1000
	rows, err := selectRows(o)
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if err := runBenchmarks(t.Context(), o, rows, &out); err != nil {
		t.Fatal(err)
	}
	for _, r := range rows {
		if i := slices.IndexFunc(r.variants, func(a *variant) bool { return !(a.computeMedian(r.metric) > 0) }); i >= 0 {
			t.Errorf("%s has no result for %s", r.name, r.variants[i].name)
		}
	}
	if strings.Contains(out.String(), "NOT MEASURED") {
		t.Errorf("a target has no result:\n%s", &out)
	}
	return rows
}

func TestTargetsUseMedians(t *testing.T) {
	newVariant := func(name string, values ...float64) *variant {
		a := &variant{name: name}
		for _, v := range values {
			a.samples = append(a.samples, sample{rate: v})
		}
		return a
	}
	r := row{variants: []*variant{newVariant(hookwellVariant, 900, 100, 500), newVariant(riverVariant, 150, 50), newVariant(verifyOnlyBaseline, 1)}}
	r.variants[2].failed = true
	for target, expected := range map[target]string{
		newMinRatioTarget(5, riverVariant):       "5x met",
		newMinRatioTarget(5.1, riverVariant):     "5x MISSED",
		newMaxTarget(501, rate):                  "500 per s met",
		newMaxTarget(500, rate):                  "500 per s MISSED",
		newMaxTarget(150, memory):                " NOT MEASURED",
		newMinRatioTarget(1, verifyOnlyBaseline): " NOT MEASURED",
	} {
		if got := strings.Join(r.evaluateTarget(target)[2:], " "); got != expected {
			t.Errorf("%+v: got %q, expected %q", target, got, expected)
		}
	}
}
