package hookwell

import "time"

// SetTimeouts replaces the budget's timeouts, to keep tests fast.
func (b *Budget) SetTimeouts(waitTimeout, idleTimeout time.Duration) {
	b.waitTimeout, b.idleTimeout, b.readTimeout = waitTimeout, idleTimeout, time.Hour
}

// GetUsage returns the number of uploads in the budget, and the available bytes.
func (b *Budget) GetUsage() (uploadCount int, availableBytes int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.uploads), b.availableBytes
}
