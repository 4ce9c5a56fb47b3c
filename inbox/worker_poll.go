package inbox

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

const (
	// pollInterval is the usual time between polls for work that no wakeup has announced.
	pollInterval = 200 * time.Millisecond
	// Polls take at most one part in pollDutyCycle of the time, up to maxPollInterval.
	pollDutyCycle   = 100
	maxPollInterval = 10 * time.Second
)

// wakeups is the set of destinations that may have work.
type wakeups struct {
	mu sync.Mutex
	// needsSweep is true for a destination whose work may depend on the clock.
	needsSweep map[string]bool
}

func (u *wakeups) take() map[string]bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	taken := u.needsSweep
	u.needsSweep = nil
	return taken
}

func (b *Inbox) hasWorker() bool { return b.isRunning.Load() && !b.cfg.ReceiveOnly }

// wakeWorker has the worker claim for the named destinations.
func (b *Inbox) wakeWorker(needsSweep bool, names ...string) {
	if len(names) == 0 || !b.hasWorker() {
		return
	}
	u := &b.wakeups
	u.mu.Lock()
	wasEmpty := u.needsSweep == nil
	if wasEmpty {
		u.needsSweep = map[string]bool{}
	}
	for _, name := range names {
		u.needsSweep[name] = u.needsSweep[name] || needsSweep
	}
	u.mu.Unlock()
	if wasEmpty {
		sendSignal(b.wake)
	}
}

// handleNotification is the callback of driver.Listener.
func (b *Inbox) handleNotification(destinations []string) {
	if b.wakeWorker(false, destinations...); destinations == nil {
		sendSignal(b.pollNow)
	}
}

// poller finds the work that other processes have added or abandoned.
type poller struct {
	inbox        *Inbox
	registered   *routingTable
	checkClockAt time.Time
}

func (p *poller) run(ctx context.Context) {
	var (
		backoff storeBackoff
		// The shortest of a few durations is the cost of a poll. The rest is waiting.
		durations [3]time.Duration
	)
	for i := 0; ctx.Err() == nil; i++ {
		start := time.Now()
		err := p.poll(ctx)
		if ctx.Err() != nil {
			return
		}
		backoff.record(p.inbox.log, err)
		durations[i%len(durations)] = time.Since(start)
		select {
		case <-ctx.Done():
		case <-p.inbox.pollNow:
		case <-time.After(min(max(pollDutyCycle*slices.Min(durations[:]), pollInterval), maxPollInterval)):
		}
	}
}

func (p *poller) poll(ctx context.Context) error {
	b := p.inbox
	ctx, cancel := context.WithTimeout(ctx, max(b.cfg.Lease, b.cfg.CommitTimeout))
	defer cancel()
	var limits driver.ClockLimits
	if now := time.Now(); !now.Before(p.checkClockAt) {
		limits, p.checkClockAt = driver.ClockLimits{Lease: b.cfg.Lease, Delay: DefaultRetryMax}, now.Add(b.cfg.Lease)
	}
	names, err := b.cfg.Store.ListDueDestinations(ctx, b.storeNow(), limits)
	if err != nil {
		return err
	}
	b.wakeWorker(true, names...)
	// Operators can then pause a destination that has had no delivery.
	if current := b.routes.Load(); current != p.registered {
		var names []string
		for name, d := range current.destinations {
			if d.router == nil {
				names = append(names, name)
			}
		}
		if err := b.cfg.Store.RegisterDestinations(ctx, names); err != nil {
			return err
		}
		p.registered = current
	}
	return nil
}
