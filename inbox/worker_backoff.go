package inbox

import (
	"log/slog"
	"time"

	"github.com/go-hookwell/hookwell/internal/lograte"
)

// storeBackoff delays syncs while the store fails. The zero value is inactive.
type storeBackoff struct {
	failingSince, retryAt time.Time
	errorLog              *lograte.Limiter
}

func (b *storeBackoff) isActive() bool { return !b.failingSince.IsZero() }

// record updates the backoff with the error of a sync, which is nil for a success.
func (b *storeBackoff) record(log *slog.Logger, err error) {
	if err == nil {
		if b.isActive() {
			log.Info("the store has recovered, and deliveries resume", "after", time.Since(b.failingSince).Round(time.Millisecond))
			*b = storeBackoff{}
		}
		return
	}
	now := time.Now()
	if !b.isActive() {
		b.failingSince, b.errorLog = now, &lograte.Limiter{Interval: time.Minute}
	}
	b.retryAt = now.Add(min(20*time.Millisecond+now.Sub(b.failingSince), time.Second))
	if b.errorLog.Allow() {
		log.Error("deliveries wait for the store", "error", err)
	}
}
