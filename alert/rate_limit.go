package alert

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"time"
)

const (
	// postInterval is the minimum time between posts: Slack accepts one per second.
	postInterval = time.Second
	// maxRetryAfter caps the delay that a receiver can request.
	maxRetryAfter = 6 * time.Hour
	// rateLimitKey is the metadata key of the rateLimit. It must not start with incidentKeyPrefix.
	rateLimitKey = "alert-rate-limit"
)

// rateLimit is stored, so that it applies across instances, reloads and restarts.
type rateLimit struct {
	// URLHash identifies the receiver, whose Retry-After does not apply to another.
	URLHash   string    `json:"url_hash"`
	NotBefore time.Time `json:"not_before"`
	// InFlight is true during a post. NotBefore is then the expiry of its lease.
	InFlight bool `json:"in_flight,omitempty"`
}

// errRateLimited means that the post stays due until a later check.
var errRateLimited = errors.New("another post is in flight, or Retry-After has not passed")

// sendRateLimited sends a message, after waiting for up to postInterval. It returns
// errRateLimited if a longer wait is needed.
func (m *Monitor) sendRateLimited(ctx context.Context, id string, body []byte) error {
	readCtx, cancel := context.WithTimeout(ctx, postTimeout)
	metadata, err := m.cfg.Ops.ListMetadata(readCtx)
	cancel()
	if err != nil {
		return err
	}
	var limit rateLimit
	_ = json.Unmarshal([]byte(metadata[rateLimitKey]), &limit) // An absent or invalid value sets no limit.
	switch delay := limit.NotBefore.Sub(m.cfg.Ops.Now()); {
	case delay <= 0 || limit.URLHash != m.hashURL():
	case delay > 2*maxRetryAfter: // The clock moved backward.
	case limit.InFlight || delay > postInterval:
		return errRateLimited
	default:
		if err := m.sleep(ctx, delay); err != nil {
			return err
		}
	}
	lease, err := m.swapRateLimit(ctx, metadata[rateLimitKey], postLeaseDuration, true)
	if err != nil {
		return err
	}
	retryAfter, err := m.sender.send(ctx, id, body)
	// If this fails the lease expires instead. It must not fail a post that succeeded.
	_, _ = m.swapRateLimit(context.WithoutCancel(ctx), lease, min(max(retryAfter, postInterval), maxRetryAfter), false)
	return err
}

// swapRateLimit blocks posts for delay, unless the stored value no longer equals oldValue. It returns the new value.
func (m *Monitor) swapRateLimit(ctx context.Context, oldValue string, delay time.Duration, inFlight bool) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, postTimeout)
	defer cancel()
	value, _ := json.Marshal(rateLimit{m.hashURL(), m.cfg.Ops.Now().UTC().Add(delay), inFlight}) // Its fields always encode.
	swapped, err := m.cfg.Ops.CompareAndSwapMetadata(ctx, rateLimitKey, oldValue, string(value))
	if err == nil && !swapped {
		err = errRateLimited
	}
	return string(value), err
}

func (m *Monitor) hashURL() string {
	sum := sha256.Sum256([]byte(m.cfg.URL))
	return hex.EncodeToString(sum[:4])
}
