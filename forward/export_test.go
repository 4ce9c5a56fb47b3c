package forward

import "testing"

// SetMaxIdleConnections changes the limit until t ends.
func SetMaxIdleConnections(t *testing.T, maxCount int) {
	swapLimit := func() {
		idleConnections.Lock()
		defer idleConnections.Unlock()
		idleConnections.maxCount, maxCount = maxCount, idleConnections.maxCount
	}
	swapLimit()
	t.Cleanup(swapLimit)
}
