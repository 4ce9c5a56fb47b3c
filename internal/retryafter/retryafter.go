// Package retryafter parses the Retry-After response header.
package retryafter

import (
	"errors"
	"net/http"
	"strconv"
	"time"
)

// Parse returns the delay that value requests, in seconds or as a date. The result
// is <= 0 if value is empty, invalid or in the past. The caller must cap it.
func Parse(value string, now time.Time) time.Duration {
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(value); err == nil {
		return date.Sub(now)
	}
	return 0
}
