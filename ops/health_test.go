package ops_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/ops"
)

func TestFindProblems(t *testing.T) {
	now := time.Date(2030, 1, 31, 0, 0, 0, 0, time.UTC)
	newCounter := func(age time.Duration) ops.Counter { return ops.Counter{Count: 1, Last: now.Add(-age)} }
	newRefusals := func(reason hookwell.Reason, age time.Duration) []ops.Refusal {
		return []ops.Refusal{{Reason: string(reason), Counter: newCounter(age)}}
	}
	const mismatch, day = hookwell.ReasonSignatureMismatch, 24 * time.Hour
	one, hourAgo := ops.DeliveryCount{N: 1}, now.Add(-time.Hour)
	maxSilence := ops.Thresholds{MaxSilence: map[string]time.Duration{"shop": time.Hour}}
	for name, test := range map[string]struct {
		source      ops.SourceStatus
		destination ops.DestinationStatus
		thresholds  ops.Thresholds
		expected    string
	}{
		"no thresholds":                {source: ops.SourceStatus{Unrouted: one}, destination: ops.DestinationStatus{Backlog: one, Oldest: hourAgo}, expected: "[]"},
		"backlog at the threshold":     {destination: ops.DestinationStatus{Backlog: one, Oldest: hourAgo}, thresholds: ops.Thresholds{BacklogAge: time.Hour}, expected: "[]"},
		"backlog over the threshold":   {destination: ops.DestinationStatus{Backlog: one, Oldest: hourAgo}, thresholds: ops.Thresholds{BacklogAge: time.Minute}, expected: "[backlog]"},
		"unrouted at the threshold":    {source: ops.SourceStatus{Unrouted: one}, thresholds: ops.Thresholds{UnroutedCount: 1}, expected: "[unrouted]"},
		"circuit open with a backlog":  {destination: ops.DestinationStatus{Health: ops.HealthDown, Backlog: one}, expected: "[circuit_open]"},
		"circuit open without backlog": {destination: ops.DestinationStatus{Health: ops.HealthDown}, expected: "[]"},
		"removed with a backlog":       {destination: ops.DestinationStatus{Health: ops.HealthRemoved, Backlog: one}, expected: "[removed]"},
		"errors first":                 {source: ops.SourceStatus{Rerouting: one, Unroutable: one}, destination: ops.DestinationStatus{Dead: one}, expected: "[unroutable dead rerouting]"},
		"recent 503":                   {source: ops.SourceStatus{Unstored: newCounter(day)}, expected: "[unstored]"},
		"old 503":                      {source: ops.SourceStatus{Unstored: newCounter(day + time.Second)}, expected: "[]"},
		"rejection after an event":     {source: ops.SourceStatus{Accepted: newCounter(3 * day), Refusals: newRefusals(mismatch, 2*day)}, expected: "[refusals]"},
		"duplicate after a rejection":  {source: ops.SourceStatus{Accepted: newCounter(day), Repeated: newCounter(0), Refusals: newRefusals(mismatch, time.Hour)}, expected: "[]"},
		"wrong method":                 {source: ops.SourceStatus{Accepted: newCounter(day), Refusals: newRefusals(hookwell.ReasonMethod, 0)}, expected: "[]"},
		"rejection by removed source":  {source: ops.SourceStatus{Removed: true, Refusals: newRefusals(mismatch, 0)}, expected: "[removed]"},
		"never verified":               {source: ops.SourceStatus{Refusals: newRefusals(mismatch, 0)}, expected: "[unverified]"},
		"never verified, and old":      {source: ops.SourceStatus{Refusals: newRefusals(mismatch, 2*day)}, expected: "[]"},
		"no events":                    {thresholds: maxSilence, expected: "[no_events]"},
		"silent":                       {source: ops.SourceStatus{Accepted: newCounter(day)}, thresholds: maxSilence, expected: "[silent]"},
	} {
		t.Run(name, func(t *testing.T) {
			test.source.Name, test.destination.Name = "shop", "billing"
			status := ops.Status{At: now, Sources: []ops.SourceStatus{test.source}, Destinations: []ops.DestinationStatus{test.destination}}
			var kinds []ops.ProblemKind
			for _, problem := range status.FindProblems(test.thresholds) {
				kinds = append(kinds, problem.Kind)
			}
			inboxtest.RequireEqual(t, "problem kinds", fmt.Sprint(kinds), test.expected)
		})
	}
}

func TestStatusReportsHealthAndProblems(t *testing.T) {
	f := newManualFixture(t, newMemoryStore(t))
	inboxtest.RequireEqual(t, "problems", inboxtest.Must(f.Status(t.Context())).Problems, []ops.Problem{})
	for _, step := range []struct {
		result   driver.State
		expected ops.Health
	}{{driver.Dead, ops.HealthFailing}, {driver.Done, ops.HealthActive}} {
		f.receiveInvoices(string(step.expected))
		f.runAttempt(step.result)
		status := inboxtest.Must(f.Status(t.Context()))
		inboxtest.RequireEqual(t, "health", status.Destinations[0].Health, step.expected)
		inboxtest.RequireEqual(t, "problems", status.Problems, []ops.Problem{{
			Kind: ops.ProblemDead, Severity: ops.SeverityError, Destination: "billing", State: ops.Dead,
			Message: "Destination billing has dead events (1).", Hint: "Fix the cause, then replay.",
		}})
	}
}
