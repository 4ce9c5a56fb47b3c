package ops

import (
	"context"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/go-hookwell/hookwell/internal/glob"
)

// StatusSubset selects sources and destinations by their condition.
type StatusSubset string

// The subsets.
const (
	// WithProblems selects those that [Status.Problems] names.
	WithProblems StatusSubset = "problems"
	// WithWork selects destinations that have a backlog, and sources whose replayed events wait for routing.
	WithWork StatusSubset = "work"
)

// StatusQuery selects a page of sources and destinations. The zero value selects all.
type StatusQuery struct {
	// Name is a pattern in which * matches any text.
	Name string
	// Source selects that source and, with [WithRoutes], its destinations.
	Source string
	Only   StatusSubset
	// Limit, unless zero, is the maximum count of sources, and of destinations.
	Limit int
	// Cursor is the previous page's [Status.Next].
	Cursor string
	// Exact counts deliveries beyond [CountCap].
	Exact bool
}

// QueryStatus is [Ops.Status] for the sources and destinations that q selects, and their problems.
func (o *Ops) QueryStatus(ctx context.Context, q StatusQuery) (*Status, error) {
	if q.Limit < 0 {
		return nil, newErrorf(ErrInvalid, "the limit cannot be negative, got %d", q.Limit)
	}
	if q.Only != "" && q.Only != WithProblems && q.Only != WithWork {
		return nil, newErrorf(ErrInvalid, "%.100q is not a subset: use %s or %s", q.Only, WithProblems, WithWork)
	}
	// A cursor has the last name that was listed of each kind.
	cursor, err := base64.RawURLEncoding.DecodeString(q.Cursor)
	lastSource, lastDestination, ok := strings.Cut(string(cursor), "\x00")
	if q.Cursor != "" && (err != nil || !ok) {
		return nil, newErrorf(ErrInvalid, "%.100q is not a cursor: use the previous page's next cursor", q.Cursor)
	}
	getStatus := o.Status
	if q.Exact {
		getStatus = o.ExactStatus
	}
	status, err := getStatus(ctx)
	if err != nil || q == (StatusQuery{Exact: q.Exact}) {
		return status, err
	}

	sources, destinations := statusPager{query: q, lastName: lastSource}, statusPager{query: q, lastName: lastDestination}
	hasProblem := map[[2]string]bool{}
	for _, p := range status.Problems {
		hasProblem[[2]string{p.Source, p.Destination}] = true
	}
	status.Sources = slices.DeleteFunc(status.Sources, func(s SourceStatus) bool {
		return !sources.selectEntry(s.Name, s.Name, hasProblem[[2]string{s.Name, ""}], s.Rerouting.N > 0)
	})
	status.Destinations = slices.DeleteFunc(status.Destinations, func(d DestinationStatus) bool {
		return !destinations.selectEntry(d.Name, d.Source, hasProblem[[2]string{"", d.Name}], d.Backlog.N > 0)
	})
	if sources.hasMore || destinations.hasMore {
		status.Next = base64.RawURLEncoding.EncodeToString([]byte(sources.lastName + "\x00" + destinations.lastName))
	}
	status.Problems = status.FindProblems(Thresholds{})
	return status, nil
}

// statusPager selects one page from entries that are sorted by name.
type statusPager struct {
	query      StatusQuery
	lastName   string
	entryCount int
	hasMore    bool
}

// selectEntry reports whether the next entry is on the page.
func (p *statusPager) selectEntry(name, source string, hasProblem, hasWork bool) bool {
	switch q := p.query; {
	case name <= p.lastName,
		q.Name != "" && !glob.Match(q.Name, name),
		q.Source != "" && q.Source != source,
		q.Only == WithProblems && !hasProblem,
		q.Only == WithWork && !hasWork:
		return false
	case q.Limit > 0 && p.entryCount == q.Limit:
		p.hasMore = true
		return false
	}
	p.lastName = name
	p.entryCount++
	return true
}
