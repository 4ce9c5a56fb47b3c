package hookwell

import (
	"cmp"
	"log/slog"
	"sync"
	"time"

	"github.com/go-hookwell/hookwell/internal/lograte"
)

// A source logs logBurst lines per topic, and then one per logInterval.
const (
	logBurst    = 5
	logInterval = 10 * time.Second
)

// throttledLog limits the lines that unauthenticated clients can cause. Each topic
// has its own limit, so that a frequent one does not suppress the others.
type throttledLog struct {
	logger *slog.Logger
	source string
	now    func() time.Time

	mu       sync.Mutex
	limiters map[string]*lograte.Limiter
}

// getLogger returns a logger for one line on topic, or nil if the line is suppressed.
func (l *throttledLog) getLogger(topic string) *slog.Logger {
	suppressedCount, ok := l.getLimiter(topic).AllowAt(l.now())
	if !ok {
		return nil
	}
	logger := cmp.Or(l.logger, slog.Default()).With("source", l.source)
	if suppressedCount > 0 {
		logger = logger.With("not_logged", suppressedCount)
	}
	return logger
}

func (l *throttledLog) getLimiter(topic string) *lograte.Limiter {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.limiters == nil {
		l.limiters = map[string]*lograte.Limiter{}
	}
	if l.limiters[topic] == nil {
		l.limiters[topic] = &lograte.Limiter{Burst: logBurst, Interval: logInterval}
	}
	return l.limiters[topic]
}
