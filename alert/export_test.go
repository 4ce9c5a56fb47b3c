package alert

import (
	"context"
	"time"
)

// SetSleep replaces the wait between two posts.
func (m *Monitor) SetSleep(sleep func(time.Duration)) {
	m.sleep = func(_ context.Context, delay time.Duration) error {
		sleep(delay)
		return nil
	}
}
