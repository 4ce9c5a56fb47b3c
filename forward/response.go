package forward

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/internal/retryafter"
)

// maxResponseBytes limits how much of a response body is read. It exceeds what an attempt stores,
// so that most connections can be reused and secrets are redacted before truncation.
const maxResponseBytes = 32 << 10

// readBodyPrefix returns up to maxResponseBytes of the response body.
func readBodyPrefix(resp *http.Response) []byte {
	// The body of a 101 is the raw connection, to which the timeout does not apply.
	if resp.ContentLength == 0 || resp.StatusCode < http.StatusOK {
		return nil
	}
	// The status determines the result, even if reading the body fails.
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxResponseBytes))
	return body
}

// classifyResponse returns nil for a success status, and otherwise an error that tells the inbox how to retry.
func (f *forwarder) classifyResponse(resp response) error {
	status := resp.status
	if status/100 == 2 || slices.Contains(f.successStatuses, status) {
		return nil
	}
	text := strings.TrimSpace(fmt.Sprintf("%s responded with %d %s", f.target.Host, status, http.StatusText(status)))
	if status/100 == 3 {
		text += ": redirects are not followed, so give the final URL, or list this status as a success"
	}
	err := errors.New(text)
	switch status {
	case http.StatusTooManyRequests:
		err = inbox.Throttled(err)
	case http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		err = inbox.Unavailable(err)
	}
	// A zero delay would use up all attempts immediately.
	if delay := retryafter.Parse(resp.header.Get("Retry-After"), f.now()); delay > 0 {
		return inbox.RetryAfter(delay, err)
	}
	return err
}
