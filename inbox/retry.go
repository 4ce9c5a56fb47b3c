package inbox

import (
	"cmp"
	"fmt"
	"time"

	"github.com/go-hookwell/hookwell"
)

// Defaults for the fields of [Retry]. Together they span about three days.
const (
	DefaultAttempts     = 26
	DefaultRetryInitial = time.Second
	DefaultRetryMax     = 6 * time.Hour
)

// Retry sets the exponential backoff of a delivery, and how many attempts it gets before it is
// marked dead.
type Retry struct {
	// Attempts includes the first.
	Attempts int
	// Initial is the first delay. Each later one doubles, up to Max.
	Initial, Max time.Duration
}

// withDefaults applies the defaults, and returns a [*hookwell.ConfigError] for an invalid field.
func (r Retry) withDefaults() (Retry, error) {
	r.Attempts = cmp.Or(r.Attempts, DefaultAttempts)
	r.Max = cmp.Or(r.Max, max(DefaultRetryMax, r.Initial))
	r.Initial = cmp.Or(r.Initial, min(DefaultRetryInitial, r.Max))
	var field string
	var err error
	// Max is checked before Initial, whose default is derived from it.
	switch {
	case r.Attempts < 0:
		field, err = "Retry.Attempts", fmt.Errorf("retry attempts must be >= 0, got %d", r.Attempts)
	case r.Max < 0:
		field, err = "Retry.Max", fmt.Errorf("the maximum retry delay must be >= 0, got %s", r.Max)
	case r.Initial < 0:
		field, err = "Retry.Initial", fmt.Errorf("the initial retry delay must be >= 0, got %s", r.Initial)
	case r.Max < r.Initial:
		field, err = "Retry.Max", fmt.Errorf("the maximum retry delay is shorter than the initial delay: %s < %s", r.Max, r.Initial)
	default:
		return r, nil
	}
	return r, &hookwell.ConfigError{Field: field, Err: err}
}
