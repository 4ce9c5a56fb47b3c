package metrics

import (
	"context"
	"net/http"
	"time"

	"github.com/go-hookwell/hookwell/inbox"
)

func (m *Metrics) observeRequest(_ *http.Request, source string) (string, func(inbox.Receipt)) {
	start := time.Now()
	return "", func(r inbox.Receipt) {
		s, newEventCount := m.getSourceSeries(source), 0
		for i := range r.Events {
			if !r.Events[i].Duplicate {
				newEventCount++
			}
		}
		switch {
		case r.Refusal != nil:
			s.refused().Inc()
			m.refusals.WithLabelValues(source, string(r.Refusal.Reason)).Inc()
			return
		case r.Err != nil:
			s.unstored().Inc()
		case len(r.Events) == 0:
			s.handshake().Inc()
			return
		case newEventCount == 0:
			s.repeated().Inc()
		default:
			s.accepted().Inc()
			s.events().Add(float64(newEventCount))
		}
		s.duration.Observe(time.Since(start).Seconds())
	}
}

func (m *Metrics) observeAttempt(ctx context.Context, e inbox.Event, _ string) (context.Context, func(inbox.Outcome)) {
	d, receivedAt := m.getDestinationSeries(e.Destination), e.ReceivedAt
	return ctx, func(o inbox.Outcome) {
		switch {
		case o.Interrupted:
			d.interrupted().Inc()
			return
		case o.Err == nil:
			d.done().Inc()
			d.delay.Observe(max(m.ops.Now().Sub(receivedAt), 0).Seconds())
		case o.Dead:
			d.dead().Inc()
		default:
			d.retry().Inc()
		}
		d.duration.Observe(o.Duration.Seconds())
	}
}
