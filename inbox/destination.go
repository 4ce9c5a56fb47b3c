package inbox

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/internal/body"
	"github.com/go-hookwell/hookwell/internal/glob"
	"github.com/go-hookwell/hookwell/internal/names"
)

// Defaults for the fields of [Destination].
const (
	DefaultConcurrency = 16
	DefaultTimeout     = 30 * time.Second
)

const maxConcurrency = 10_000

// Destination processes selected events of one source. Each destination has its own deliveries and
// attempts, and never delays another.
type Destination struct {
	// Name identifies the destination's deliveries in the store, so keep it stable.
	Name   string
	Source string
	// Handler is called for each attempt. It is required.
	Handler Handler

	// Types are patterns in which * matches anything, dots too. None means every type.
	// Syntax of other pattern languages, such as "!x" or "a|b", is an error.
	Types []string
	// When, if set, filters the events further. It runs before the response is sent, so it must be
	// fast. An error or a panic marks the delivery dead.
	When func(Event) (bool, error)
	// OrderBy, if set, returns an event's ordering key. One delivery per key runs at a time, in order
	// of arrival; an empty key means no ordering. It runs under the same rules as When. See [Field]
	// and [InOrder].
	OrderBy func(Event) (string, error)

	// Debounce, with OrderBy, delivers only the last of a burst of events with one ordering key, once
	// no event has arrived for this duration.
	Debounce time.Duration
	// DebounceLimit is the longest that a burst can postpone its delivery. The default is six times
	// Debounce.
	DebounceLimit time.Duration

	// Concurrency is how many attempts may run at once, over all instances.
	Concurrency int
	// Rate is how fast attempts may start, over all instances. Zero is no limit.
	Rate Rate
	// Timeout cancels an attempt's context.
	Timeout time.Duration
	Retry   Retry
}

// Rate is N attempts, evenly spaced, in each period Per. From 50 per second up, a period may
// contain 2% more, to compensate for a late start.
type Rate struct {
	N   int
	Per time.Duration
}

// Field returns an OrderBy that reads the key from the event's JSON, at a dotted
// path such as "data.object.customer". An event without the field has no key, and
// one whose declared format cannot be decoded is marked dead.
func Field(path string) func(Event) (string, error) {
	return func(e Event) (string, error) {
		fields, err := e.JSON()
		if errors.Is(err, body.ErrNoFields) {
			return "", nil
		}
		return gjson.GetBytes(fields, path).String(), err
	}
}

// InOrder is an OrderBy that runs all of a destination's deliveries one at a time.
func InOrder(Event) (string, error) { return "all", nil }

// Match is the result of applying a destination's filters to an event.
type Match struct {
	// Type reports whether the event's type is among Types.
	Type bool
	// Selected reports whether the event passed both Types and When.
	Selected bool
	// Key is the ordering key from OrderBy.
	Key string
}

// Match applies d's filters and OrderBy to an event of its source. If it returns an error, the
// event's delivery to d is marked dead at once.
func (d *Destination) Match(e Event) (m Match, err error) {
	m.Type = len(d.Types) == 0 || slices.ContainsFunc(d.Types, func(pattern string) bool {
		return glob.Match(pattern, e.Type)
	})
	if !m.Type {
		return m, nil
	}
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("routing panicked: %v", p)
		}
	}()
	m.Selected = true
	if d.When != nil {
		if m.Selected, err = d.When(e); err != nil {
			return m, fmt.Errorf("when: %w", err)
		}
	}
	if m.Selected && d.OrderBy != nil {
		if m.Key, err = d.OrderBy(e); err != nil {
			return m, fmt.Errorf("order by: %w", err)
		}
	}
	return m, nil
}

// withDefaults validates d and returns it with defaults in its zero fields.
func (d Destination) withDefaults() (Destination, error) {
	d.Types = slices.Clone(d.Types)
	d.Concurrency = cmp.Or(d.Concurrency, DefaultConcurrency)
	d.Timeout = cmp.Or(d.Timeout, DefaultTimeout)
	d.DebounceLimit = cmp.Or(d.DebounceLimit, 6*min(d.Debounce, math.MaxInt64/6))
	if err := d.validate(); err != nil {
		return d, err
	}
	var err error
	d.Retry, err = d.Retry.withDefaults()
	return d, err
}

// validate returns a [*hookwell.ConfigError] for the first invalid field, other than Retry.
func (d *Destination) validate() error {
	for i, pattern := range d.Types {
		if err := glob.Validate(pattern); err != nil {
			return &hookwell.ConfigError{Field: fmt.Sprintf("Types[%d]", i), Err: err}
		}
	}
	var field string
	var err error
	switch {
	case !names.IsValidDestination(d.Name):
		field, err = "Name", errors.New("the name must be 1 to 64 letters, digits, dots, hyphens and underscores, and cannot start with a dot or a hyphen")
	case d.Handler == nil:
		field, err = "Handler", errors.New("no handler is set: Destination.Handler is nil")
	case d.Concurrency < 0 || d.Concurrency > maxConcurrency:
		field, err = "Concurrency", fmt.Errorf("concurrency must be from 1 to %d, got %d", maxConcurrency, d.Concurrency)
	case d.Timeout < 0:
		field, err = "Timeout", fmt.Errorf("timeout must be >= 0, got %s", d.Timeout)
	case d.Debounce < 0:
		field, err = "Debounce", fmt.Errorf("debounce must be >= 0, got %s", d.Debounce)
	case d.Debounce > 0 && d.OrderBy == nil:
		field, err = "Debounce", errors.New("debounce requires an ordering key that groups events into bursts: set OrderBy or, in YAML, "+
			"add a line such as order_by: body.id (order_by: event.source makes one group)")
	case d.DebounceLimit < d.Debounce:
		field, err = "DebounceLimit", fmt.Errorf("the debounce limit is shorter than the debounce: %s < %s", d.DebounceLimit, d.Debounce)
	case d.Rate != Rate{} && (d.Rate.N <= 0 || d.Rate.Per <= 0):
		field, err = "Rate", fmt.Errorf("rate requires a positive count and period, got %d per %s", d.Rate.N, d.Rate.Per)
	default:
		return nil
	}
	return &hookwell.ConfigError{Field: field, Err: err}
}
