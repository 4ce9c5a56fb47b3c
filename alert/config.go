package alert

import (
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/ops"
)

// Defaults for the fields of [Config].
const (
	DefaultBacklogAge  = 15 * time.Minute
	DefaultUnrouted    = 100
	DefaultRefusalsFor = 10 * time.Minute
	DefaultInterval    = 15 * time.Second
)

// Config sets the receiver's URL and the thresholds of incidents. Ops and URL are
// required, and a zero duration or count selects its default. Use the same on every instance.
type Config struct {
	// Ops also supplies the clock.
	Ops *ops.Ops
	// URL accepts a JSON POST, as Slack's incoming webhooks do. No error or log quotes its path.
	URL string
	// Secret signs each post in the Standard Webhooks format. If it is empty a random
	// one is used, which suits a receiver that trusts its URL alone.
	Secret string

	// BacklogAge is the maximum age of a destination's oldest pending event.
	BacklogAge time.Duration
	// Unrouted is the count of one source's unrouted events that opens an incident.
	Unrouted int
	// RefusalsFor is the time from a rejected request to an incident, if the source has
	// verified requests before and verifies none in that time.
	RefusalsFor time.Duration
	// ExpectEvery is the maximum time without a verified request, by source. Other sources have none.
	ExpectEvery map[string]time.Duration

	// Interval is the time between checks.
	Interval time.Duration
	// Logger defaults to slog.Default.
	Logger *slog.Logger
}

func newConfigError(field, format string, args ...any) error {
	return &hookwell.ConfigError{Field: field, Err: fmt.Errorf(format, args...)}
}

func (cfg *Config) validate() error {
	durations := map[string]time.Duration{"BacklogAge": cfg.BacklogAge, "RefusalsFor": cfg.RefusalsFor, "Interval": cfg.Interval}
	for source, interval := range cfg.ExpectEvery {
		durations["ExpectEvery["+source+"]"] = interval
	}
	for _, field := range slices.Sorted(maps.Keys(durations)) {
		if durations[field] < 0 {
			return newConfigError(field, "alert: Config.%s cannot be negative, got %s", field, durations[field])
		}
	}
	if cfg.Unrouted < 0 || cfg.Unrouted > ops.CountCap {
		return newConfigError("Unrouted", "the unrouted event count must be from 1 to %d, got %d", ops.CountCap, cfg.Unrouted)
	}
	return nil
}
