package alert

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/internal/retryafter"
)

// sender posts messages that are signed in the Standard Webhooks format.
type sender struct {
	url    *url.URL
	signer *hookwell.Source
	clock  hookwell.Clock
}

// client follows no redirect, which would turn the POST into a GET and lose the message.
var client = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

func newSender(cfg Config) (*sender, error) {
	target, err := url.Parse(strings.TrimSpace(cfg.URL)) // err would quote the URL.
	if err != nil || target.Scheme != "http" && target.Scheme != "https" || target.Hostname() == "" || strings.Contains(target.RawQuery, " ") {
		return nil, newConfigError("URL", "the URL must start with http:// or https:// and a host, with special characters percent-encoded")
	}
	source := hookwell.SourceConfig{Name: "alert", Scheme: "standard", Clock: cfg.Ops}
	if cfg.Secret == "" {
		if cfg.Secret, _, err = hookwell.GenerateSecret(source); err != nil {
			return nil, err
		}
	}
	source.Secrets = []string{cfg.Secret}
	signer, err := hookwell.NewSource(source)
	if err != nil {
		return nil, newConfigError("Secret", "the secret is not valid for Standard Webhooks: %w", errors.Unwrap(err))
	}
	if !signer.CanSign() {
		return nil, newConfigError("Secret", "the secret is a public key, which cannot sign: use a whsec_ secret")
	}
	return &sender{url: target, signer: signer, clock: cfg.Ops}, nil
}

// send posts body with id as its webhook-id. retryAfter is from the response's header.
// An error names the host only, since the rest of the URL is a credential.
func (s *sender) send(ctx context.Context, id string, body []byte) (retryAfter time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, postTimeout)
	defer cancel()
	signed, err := s.signer.Sign(hookwell.Event{ID: id, Header: http.Header{"Content-Type": {"application/json"}}, Body: body}, "")
	if err != nil {
		return 0, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url.String(), bytes.NewReader(body))
	if err != nil {
		return 0, s.wrapURLError(err)
	}
	request.Header = signed.Header
	response, err := client.Do(request)
	if err != nil {
		return 0, s.wrapURLError(err)
	}
	defer response.Body.Close()
	if response.StatusCode/100 == 2 {
		return 0, nil
	}
	return retryafter.Parse(response.Header.Get("Retry-After"), s.clock.Now()),
		fmt.Errorf("%s responded with %d %s", s.url.Host, response.StatusCode, http.StatusText(response.StatusCode))
}

// wrapURLError replaces the URL that net/http quotes in err with its host.
func (s *sender) wrapURLError(err error) error {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		err = urlErr.Err
	}
	return fmt.Errorf("%s: %w", s.url.Host, err)
}
