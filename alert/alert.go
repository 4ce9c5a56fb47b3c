// Package alert posts a message when an incident opens, and another when it resolves.
//
// Incidents are kept in the store, so any number of instances may run a [Monitor]
// and each message is still posted once. One that cannot be posted is retried
// at every check. A crash just after a post duplicates it, under the same webhook-id.
// All instances together post at most once a second, and honour Retry-After.
package alert

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-hookwell/hookwell/internal/lograte"
	"github.com/go-hookwell/hookwell/internal/wait"
)

// Monitor watches one store.
type Monitor struct {
	cfg    Config
	sender *sender
	sleep  func(context.Context, time.Duration) error
}

// Check validates cfg as [New] does, except for its Ops.
// An error is a [*hookwell.ConfigError].
func Check(cfg Config) error {
	_, err := newMonitor(cfg)
	return err
}

// New returns a Monitor, which does nothing until it is run.
func New(cfg Config) (*Monitor, error) {
	if cfg.Ops == nil {
		return nil, newConfigError("Ops", "alert: Config.Ops is nil: create one with ops.New")
	}
	return newMonitor(cfg)
}

func newMonitor(cfg Config) (*Monitor, error) {
	if err := cfg.validate(); err != nil {
		return nil, err
	}
	cfg.BacklogAge = cmp.Or(cfg.BacklogAge, DefaultBacklogAge)
	cfg.Unrouted = cmp.Or(cfg.Unrouted, DefaultUnrouted)
	cfg.RefusalsFor = cmp.Or(cfg.RefusalsFor, DefaultRefusalsFor)
	cfg.Interval = cmp.Or(cfg.Interval, DefaultInterval)
	cfg.Logger = cmp.Or(cfg.Logger, slog.Default())
	cfg.ExpectEvery = maps.Clone(cfg.ExpectEvery)
	sender, err := newSender(cfg)
	if err != nil {
		return nil, err
	}
	return &Monitor{cfg: cfg, sender: sender, sleep: wait.Sleep}, nil
}

// Run checks at once and then at each interval, until ctx ends.
func (m *Monitor) Run(ctx context.Context) {
	logLimiter := lograte.Limiter{Interval: 5 * time.Minute}
	for {
		if err := m.RunOnce(ctx); err != nil && ctx.Err() == nil && logLimiter.Allow() {
			m.cfg.Logger.Error("alerts are not getting through, and will be retried", "error", err)
		}
		if wait.Sleep(ctx, m.cfg.Interval) != nil {
			return
		}
	}
}

// RunOnce makes one check, and posts what is due, one message a second. Messages
// that Retry-After or another instance's post delays are left for a later check.
func (m *Monitor) RunOnce(ctx context.Context) error {
	readCtx, cancel := context.WithTimeout(ctx, postTimeout)
	defer cancel()
	// Read the metadata first, so that a swap based on a stale status fails.
	metadata, err := m.cfg.Ops.ListMetadata(readCtx)
	if err != nil {
		return err
	}
	conditions, err := m.findConditions(readCtx)
	if err != nil {
		return err
	}
	keys := slices.Collect(maps.Keys(conditions))
	for key := range metadata {
		if strings.HasPrefix(key, incidentKeyPrefix) && conditions[key] == nil {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	var errs []error
	rateLimited := false
	for _, key := range keys {
		// Incidents are still recorded while posts are rate limited, so that none is missed.
		t := tracker{Monitor: m, key: key, storedValue: metadata[key], skipPosts: rateLimited}
		if err := t.advanceIncident(ctx, conditions[key]); errors.Is(err, errRateLimited) {
			rateLimited = true
		} else {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}
