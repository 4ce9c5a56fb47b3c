package ops

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/inbox/driver"
)

// Health is the condition of a destination.
type Health string

// A destination has the first of these that applies.
const (
	HealthRemoved Health = "removed" // it is not configured
	HealthPaused  Health = "paused"
	HealthStalled Health = "stalled" // see [DestinationStatus.StalledSince]
	HealthDown    Health = "down"    // its circuit breaker is open
	HealthFailing Health = "failing" // its latest attempt failed
	HealthActive  Health = "active"
)

func classifyHealth(d *DestinationStatus) Health {
	switch {
	case d.Removed:
		return HealthRemoved
	case d.Paused:
		return HealthPaused
	case !d.StalledSince.IsZero():
		return HealthStalled
	case d.Down:
		return HealthDown
	case d.Failed.Last.After(d.Done.Last):
		return HealthFailing
	}
	return HealthActive
}

// stallThreshold is far above the time in which a working worker claims a due delivery.
const stallThreshold = time.Minute

// findStallStart returns the value of [DestinationStatus.StalledSince]. The parameter queues has the
// backlogs of d and of its router, which a replayed delivery waits for.
func findStallStart(d *DestinationStatus, queues []driver.Backlog, now time.Time) time.Time {
	var due time.Time
	busyUntil := getLaterTime(d.Done.Last, d.Failed.Last)
	for _, queue := range queues {
		// A worker renews the lease of a long attempt. An expired lease is due to be taken over.
		for _, at := range [...]time.Time{queue.FirstDue, queue.LeaseExpiry} {
			if !at.IsZero() && (due.IsZero() || at.Before(due)) {
				due = at
			}
		}
		busyUntil = getLaterTime(busyUntil, getLaterTime(queue.LeaseExpiry, queue.NextAttemptAt))
	}
	start := getLaterTime(due, busyUntil)
	if d.Paused || d.Removed || due.IsZero() || now.Sub(start) < stallThreshold {
		return time.Time{}
	}
	return start.UTC()
}

func getLaterTime(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// ProblemKind identifies a health rule.
type ProblemKind string

// The problems of a destination.
const (
	ProblemDead        ProblemKind = "dead"
	ProblemStalled     ProblemKind = "stalled" // see [DestinationStatus.StalledSince]
	ProblemBacklog     ProblemKind = "backlog" // see [Thresholds.BacklogAge]
	ProblemCircuitOpen ProblemKind = "circuit_open"
	ProblemRemoved     ProblemKind = "removed" // also of a source
)

// The problems of a source.
const (
	ProblemUnstored   ProblemKind = "unstored"   // a request got 503 in the last 24 hours
	ProblemUnroutable ProblemKind = "unroutable" // replayed events were marked dead in routing
	ProblemRerouting  ProblemKind = "rerouting"  // replayed events wait for a worker
	ProblemUnrouted   ProblemKind = "unrouted"   // see [Thresholds.UnroutedCount]
	ProblemRefusals   ProblemKind = "refusals"   // a request was rejected after the last verified one
	ProblemUnverified ProblemKind = "unverified" // a request was rejected in the last 24 hours, and none was ever verified
	ProblemSilent     ProblemKind = "silent"     // see [Thresholds.MaxSilence]
	ProblemNoEvents   ProblemKind = "no_events"  // it has a MaxSilence, and no request was ever verified
)

// recentWindow limits the problems that no later event or action is certain to resolve.
const recentWindow = 24 * time.Hour

// Severity ranks problems.
type Severity string

// The severities, highest first.
const (
	SeverityError   Severity = "error"
	SeverityWarning Severity = "warning"
	SeverityInfo    Severity = "info"
)

var severityOrder = []Severity{SeverityError, SeverityWarning, SeverityInfo}

// Problem is a health rule that matches one source or one destination.
type Problem struct {
	Kind        ProblemKind `json:"kind"`
	Severity    Severity    `json:"severity" enum:"error,warning,info"`
	Source      string      `json:"source,omitempty"`
	Destination string      `json:"destination,omitempty"`
	// State, if set, is the [Filter.State] that selects the affected events.
	State State `json:"state,omitempty"`
	// Message describes the problem, and Hint the fix. They mark code with backticks, and
	// contain configured names but never a sender's text.
	Message string `json:"message"`
	Hint    string `json:"hint,omitempty"`
}

// Thresholds enables the rules that depend on expected traffic. A zero value disables its rule.
type Thresholds struct {
	// BacklogAge is the maximum age of a destination's oldest pending event.
	BacklogAge time.Duration
	// UnroutedCount is the count of one source's unrouted events that is a problem.
	UnroutedCount int
	// MaxSilence is the maximum time without a verified request, by source.
	MaxSilence map[string]time.Duration
}

// FindProblems applies the health rules to s. The result has the highest severity first.
func (s *Status) FindProblems(thresholds Thresholds) []Problem {
	finder := problemFinder{now: s.At, thresholds: thresholds, problems: []Problem{}}
	lastVerified := map[string]time.Time{}
	for _, source := range s.Sources {
		lastVerified[source.Name] = getLaterTime(source.Accepted.Last, source.Repeated.Last)
		finder.checkSource(source)
		finder.checkRefusals(source, lastVerified[source.Name])
	}
	// Without WithRoutes, s.Sources lacks a source that has had no request.
	for _, name := range slices.Sorted(maps.Keys(thresholds.MaxSilence)) {
		finder.checkSilence(name, lastVerified[name])
	}
	for _, destination := range s.Destinations {
		finder.checkDestination(destination)
	}
	slices.SortStableFunc(finder.problems, func(a, b Problem) int {
		return cmp.Compare(slices.Index(severityOrder, a.Severity), slices.Index(severityOrder, b.Severity))
	})
	return finder.problems
}

type problemFinder struct {
	now        time.Time
	thresholds Thresholds
	problems   []Problem
}

// addProblem appends p, with a Message of its subject followed by the formatted text.
func (f *problemFinder) addProblem(p Problem, format string, args ...any) {
	subject := "Source " + p.Source
	if p.Source == "" {
		subject = "Destination " + p.Destination
	}
	p.Message = subject + " " + fmt.Sprintf(format, args...)
	f.problems = append(f.problems, p)
}

func (f *problemFinder) formatAge(since time.Time) string {
	if f.now.Sub(since) < time.Second {
		return "less than a second" // humanize returns "now".
	}
	return strings.TrimSpace(humanize.RelTime(since, f.now, "", ""))
}

var backlogCauses = map[Health]string{
	HealthRemoved: " It is no longer configured.",
	HealthPaused:  " It is paused.",
	HealthDown:    " It seems to be down.",
}

func (f *problemFinder) checkDestination(d DestinationStatus) {
	if d.Dead.N > 0 {
		f.addProblem(Problem{Kind: ProblemDead, Severity: SeverityError, Destination: d.Name, State: Dead, Hint: "Fix the cause, then replay."},
			"has dead events (%s).", d.Dead)
	}
	if d.Backlog.N == 0 {
		return
	}
	if maxAge := f.thresholds.BacklogAge; maxAge > 0 && f.now.Sub(d.Oldest) > maxAge {
		f.addProblem(Problem{Kind: ProblemBacklog, Severity: SeverityWarning, Destination: d.Name, State: Pending},
			"has a backlog of %s, and the oldest arrived %s ago.%s", d.Backlog, f.formatAge(d.Oldest), backlogCauses[d.Health])
	}
	switch d.Health {
	case HealthRemoved:
		f.addProblem(Problem{Kind: ProblemRemoved, Severity: SeverityWarning, Destination: d.Name, Hint: "Its backlog stays pending until it is configured again."},
			"is not in the configuration.")
	case HealthStalled:
		f.addProblem(Problem{Kind: ProblemStalled, Severity: SeverityError, Destination: d.Name, State: Pending, Hint: "Check that a worker runs with this destination, and its log for store errors."},
			"is stalled: deliveries are due, and no attempt has run for %s.", f.formatAge(d.StalledSince))
	case HealthDown:
		f.addProblem(Problem{Kind: ProblemCircuitOpen, Severity: SeverityWarning, Destination: d.Name, Hint: "Its backlog drains once it responds."},
			"seems to be down: its circuit breaker is open.")
	}
}

func (f *problemFinder) checkSource(s SourceStatus) {
	if s.Unstored.Count > 0 && f.now.Sub(s.Unstored.Last) <= recentWindow {
		f.addProblem(Problem{Kind: ProblemUnstored, Severity: SeverityError, Source: s.Name, Hint: "Check the database, and that the sender retried."},
			"could not store a request %s ago, and responded with 503 (%s in total).", f.formatAge(s.Unstored.Last), humanize.Comma(s.Unstored.Count))
	}
	if s.Unroutable.N > 0 {
		f.addProblem(Problem{Kind: ProblemUnroutable, Severity: SeverityError, Source: s.Name, State: Dead},
			"has events that could not be routed again (%s).", s.Unroutable)
	}
	if limit := f.thresholds.UnroutedCount; limit > 0 && s.Unrouted.N >= int64(limit) {
		f.addProblem(Problem{Kind: ProblemUnrouted, Severity: SeverityWarning, Source: s.Name, State: Unrouted},
			"has events that match no destination (%s).", s.Unrouted)
	}
	if s.Removed {
		f.addProblem(Problem{Kind: ProblemRemoved, Severity: SeverityInfo, Source: s.Name}, "is not in the configuration.")
	}
	if s.Rerouting.N > 0 {
		f.addProblem(Problem{Kind: ProblemRerouting, Severity: SeverityInfo, Source: s.Name, State: Pending},
			"has replayed events that wait for a server to route them (%s).", s.Rerouting)
	}
}

func (f *problemFinder) checkRefusals(s SourceStatus, lastVerified time.Time) {
	// A wrong method is usually a browser that opened the URL, and not a broken sender.
	index := slices.IndexFunc(s.Refusals, func(r Refusal) bool { return r.Reason != string(hookwell.ReasonMethod) })
	if s.Removed || index < 0 || !s.Refusals[index].Last.After(lastVerified) {
		return
	}
	const hint = "If that was the real sender, `hookwell serve --explain` logs the likely cause."
	switch latest := s.Refusals[index]; {
	case !lastVerified.IsZero():
		f.addProblem(Problem{Kind: ProblemRefusals, Severity: SeverityWarning, Source: s.Name, Hint: hint},
			"has rejected every request since its last event, %s ago. The latest reason is `%s`.", f.formatAge(lastVerified), latest.Reason)
	case f.now.Sub(latest.Last) <= recentWindow:
		f.addProblem(Problem{Kind: ProblemUnverified, Severity: SeverityWarning, Source: s.Name, Hint: hint},
			"has rejected every request so far. The latest reason is `%s`.", latest.Reason)
	}
}

func (f *problemFinder) checkSilence(source string, lastVerified time.Time) {
	switch maxSilence := f.thresholds.MaxSilence[source]; {
	case maxSilence == 0:
	case lastVerified.IsZero():
		f.addProblem(Problem{Kind: ProblemNoEvents, Severity: SeverityWarning, Source: source}, "has had no event yet.")
	case f.now.Sub(lastVerified) > maxSilence:
		f.addProblem(Problem{Kind: ProblemSilent, Severity: SeverityWarning, Source: source}, "has had no event for %s.", f.formatAge(lastVerified))
	}
}
