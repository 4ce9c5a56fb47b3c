package inbox

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

// One step of a reorderPass loads at most this many events or, after the first, bytes.
const (
	reorderBatchSize  = 256
	reorderBatchBytes = 8 << 20
)

// maxReorderPasses bounds the passes that use the store at once.
const maxReorderPasses = 4

// reorderPass recomputes the ordering keys of a destination's backlog, oldest event
// first. The first claim after a start or a Reconfigure needs one, since functions cannot
// be compared and OrderBy may have changed. Claims stay below the first event that is not checked
// yet, so no event overtakes an older one of its new key.
type reorderPass struct {
	inbox       *Inbox
	destination *destination
	// claimBound, unless zero, is the lowest event ID whose ordering key is unchecked.
	claimBound atomic.Int64
	cancel     context.CancelFunc
	stopped    chan struct{}

	listed    bool
	unchecked []driver.PendingDelivery
	moveCount int
}

// run advances the pass until it is complete, or until it has to wait for the store
// or for a running attempt.
func (p *reorderPass) run(ctx context.Context) (complete bool, err error) {
	d := p.destination
	if !p.listed {
		if p.unchecked, err = p.inbox.cfg.Store.ListPending(ctx, d.Name); err != nil {
			return false, err
		}
		p.listed = true
	}
	for blocked := false; len(p.unchecked) > 0; {
		if blocked {
			return false, nil
		}
		if blocked, err = p.checkNextBatch(ctx); err != nil {
			return false, err
		}
		if len(p.unchecked) > 0 {
			p.allowClaimsBelow(p.unchecked[0].Event)
		}
	}
	p.allowClaimsBelow(0)
	if p.moveCount > 0 {
		p.inbox.log.Info("the backlog was reordered by the current ordering key", "destination", d.Name, "deliveries", p.moveCount)
	}
	return true, nil
}

func (p *reorderPass) allowClaimsBelow(bound driver.EventID) {
	if p.claimBound.Swap(int64(bound)) != int64(bound) && p.stopped != nil {
		p.inbox.wakeWorker(false, p.destination.Name)
	}
}

// checkNextBatch reports whether it stopped at a running delivery whose key has changed.
func (p *reorderPass) checkNextBatch(ctx context.Context) (blocked bool, err error) {
	var (
		ids     []driver.EventID
		indexes = map[driver.EventID]int{}
		bytes   int64
	)
	for i, d := range p.unchecked[:min(len(p.unchecked), reorderBatchSize)] {
		if bytes += d.PayloadSize; i > 0 && bytes > reorderBatchBytes {
			break
		}
		ids, indexes[d.Event] = append(ids, d.Event), i
	}
	store := p.inbox.cfg.Store
	events, err := store.LoadEvents(ctx, ids)
	if err != nil {
		return false, err
	}
	var changes []driver.PendingDelivery
	for _, id := range ids {
		if events[id] == nil {
			continue
		}
		if hash, ok := p.computeKeyHash(*events[id]); ok && hash != p.unchecked[indexes[id]].OrderingKeyHash {
			changes = append(changes, driver.PendingDelivery{Event: id, OrderingKeyHash: hash})
		}
	}
	checkedCount := len(ids)
	if len(changes) > 0 {
		applied, err := store.ChangeOrderingKeys(ctx, p.inbox.storeNow(), p.destination.Name, changes)
		if err != nil {
			return false, err
		}
		if p.moveCount += applied; applied < len(changes) {
			checkedCount = indexes[changes[applied].Event]
		}
	}
	p.unchecked = p.unchecked[checkedCount:]
	return checkedCount < len(ids), nil
}

// computeKeyHash fails for an event that has no computable key, which keeps its stored hash.
func (p *reorderPass) computeKeyHash(stored driver.Event) (hash int64, ok bool) {
	e, _, err := p.inbox.unpackEvent(stored)
	if err != nil {
		return 0, false
	}
	ordering := Destination{OrderBy: p.destination.OrderBy}
	match, err := ordering.Match(Event{Event: e})
	if err == nil && match.Key != "" {
		hash = hashOrderingKey(match.Key)
	}
	return hash, err == nil
}

// claimBound returns driver.ClaimRequest.Below.
func (s *destinationState) claimBound() driver.EventID {
	if s.reorder == nil || s.OrderBy == nil {
		return 0
	}
	return driver.EventID(s.reorder.claimBound.Load())
}

// ensureReordered starts a pass if the destination's configuration has had none.
func (w *worker) ensureReordered(ctx context.Context, s *destinationState) error {
	previous := s.reorder
	isStale := previous == nil || previous.destination != s.destination
	if isStale && previous != nil && previous.cancel != nil {
		previous.cancel()
	}
	if s.OrderBy == nil {
		return nil
	}
	if isStale {
		s.reorder = &reorderPass{inbox: w.Inbox, destination: s.destination}
		s.reorder.claimBound.Store(1)
	}
	pass := s.reorder
	switch {
	case w.untilIdle && s.claimBound() != 0:
		// Drain must not return while a pass can still advance.
		_, err := pass.run(ctx)
		return err
	case !w.untilIdle && isStale:
		ctx, pass.cancel = context.WithCancel(ctx)
		pass.stopped = make(chan struct{})
		w.background.Go(func() {
			defer close(pass.stopped)
			if previous != nil {
				<-previous.stopped // It must not apply an old key after this pass has begun.
			}
			w.runReorderPass(ctx, pass)
		})
	}
	return nil
}

func (w *worker) runReorderPass(ctx context.Context, pass *reorderPass) {
	defer pass.cancel()
	// The timeout ends a call on a broken connection. The pass resumes where it stopped,
	// with a longer timeout in case ListPending needs one.
	for timeout := loadTimeout; ctx.Err() == nil; {
		w.reorderSlots <- struct{}{}
		runContext, cancel := context.WithTimeout(ctx, timeout)
		complete, err := pass.run(runContext)
		hasEnded := runContext.Err() != nil
		cancel()
		if <-w.reorderSlots; complete {
			return
		}
		if hasEnded {
			timeout *= 2
		} else if err != nil && w.routingErrorLog.Allow() {
			w.log.Warn("the backlog's ordering keys could not be checked; retrying", "destination", pass.destination.Name, "error", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(pollInterval):
		}
	}
}
