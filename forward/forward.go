// Package forward is the destination that forwards each event to a URL.
//
// The request has the body and headers that the provider sent, signed again with
// the current time, so an application that already verifies that provider needs
// no change. The body changes only where it contains the signature or its timestamp.
// Only a 2xx response is a success, and redirects are not followed.
package forward

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/internal/scheme"
)

// Config describes where and how to forward. URL and one of Source and Secret are required.
type Config struct {
	// URL is an http or https URL. A user and password in it become basic
	// authentication. The event's Path is appended to its path. No error quotes its
	// password, path or query.
	URL string
	// Source is the destination's source, whose format and secrets sign the request.
	Source *hookwell.Source
	// Secret, if set, signs in the Standard Webhooks format instead of with Source, and
	// the provider's signature headers are removed. It is required if the provider signs
	// with a private key.
	Secret string
	// SignURL is the URL to sign, for a scheme that signs one. It defaults to URL, with
	// any Host, X-Forwarded-Host or X-Forwarded-Proto in Header applied. For such a
	// scheme, X-Forwarded-Proto and X-Forwarded-Host describe the signed URL.
	SignURL string
	// PublicURL is the URL that senders call. Its scheme is sent as X-Forwarded-Proto,
	// unless the request's URL is signed.
	PublicURL string

	// Header is added to each request, and overrides the provider's headers. Names keep
	// their letter case. Host also sets the TLS server name, and the certificate may then
	// be valid for either that name or the host in URL.
	Header http.Header
	// SuccessStatuses count as success, besides 2xx.
	SuccessStatuses []int
	// RootCAs, if set, are trusted instead of the system's root certificates.
	RootCAs *x509.CertPool
	// Propagate, if set, writes the attempt's trace context into the request's
	// headers. Package tracing has one.
	Propagate func(context.Context, http.Header)
	// Clock gives the time for signing with Secret, and for a date in Retry-After.
	// It defaults to the system clock.
	Clock hookwell.Clock
}

type forwarder struct {
	signer *hookwell.Source
	// hasDestinationSecret is true if signer uses Config.Secret instead of the source's secrets.
	hasDestinationSecret bool
	// target has no credentials: they are in header.
	target    *url.URL
	signedURL *url.URL
	// sourceScheme is nil if Config.Source is.
	sourceScheme *scheme.Verifier
	host         string
	header       http.Header
	// forwardedHeader contains the X-Forwarded-* headers that header does not override.
	forwardedHeader http.Header
	// signatureHeaders is the set of provider headers to remove, if hasDestinationSecret is true.
	signatureHeaders map[string]bool
	// headerCase maps a canonical header name to the name to send, where they differ.
	headerCase      map[string]string
	successStatuses []int
	secrets         []string
	propagate       func(context.Context, http.Header)
	now             func() time.Time
	client          *client
}

// New validates c and returns the handler for an [inbox.Destination]. Its idle
// connections close after 50 seconds; use [Open] to close them earlier. Handlers with equal
// Config.RootCAs share connections, of which the process keeps at most 1,024 idle.
func New(c Config) (inbox.Handler, error) {
	handler, _, err := Open(c)
	return handler, err
}

// Open is like [New], and also returns a closer for the handler's connections. It opens
// no connection. Close does not block or fail, and may be called repeatedly. Attempts
// that are in flight or start later still complete, and then close their connections.
func Open(c Config) (inbox.Handler, io.Closer, error) {
	f, err := newForwarder(c)
	if err != nil {
		return nil, nil, err
	}
	return f.forwardEvent, f.client, nil
}

func newForwarder(c Config) (*forwarder, error) {
	f := &forwarder{
		successStatuses: slices.Clone(c.SuccessStatuses), propagate: c.Propagate,
		now: time.Now, forwardedHeader: http.Header{},
	}
	if c.Source != nil {
		f.sourceScheme = scheme.GetSourceScheme(c.Source)
	}
	if c.Clock != nil {
		f.now = c.Clock.Now
	}
	for _, status := range f.successStatuses {
		if status < 200 || status > 599 {
			return nil, &hookwell.ConfigError{Field: "SuccessStatuses", Err: fmt.Errorf("success status %d is out of range: it must be from 200 to 599", status)}
		}
	}
	for _, step := range []func(Config) error{f.setTarget, f.setSigner, f.setHeader, f.setSignedURL, f.setClient} {
		if err := step(c); err != nil {
			return nil, err
		}
	}
	f.headerCase = buildHeaderCase(scheme.GetSourceScheme(f.signer), f.sourceScheme, c.Header)
	if f.hasDestinationSecret {
		f.signatureHeaders = listSignatureHeaders(f.sourceScheme)
	}
	f.secrets = listConfiguredSecrets(f.target, f.header)
	f.target.User = nil
	return f, nil
}

func (f *forwarder) setSigner(c Config) (err error) {
	switch {
	case c.Secret != "":
		f.hasDestinationSecret = true
		f.signer, err = hookwell.NewSource(hookwell.SourceConfig{
			Name: "forward", Scheme: "standard", Secrets: []string{c.Secret}, Clock: c.Clock,
		})
		if err != nil {
			return &hookwell.ConfigError{Field: "Secret", Err: fmt.Errorf("the destination's secret is not a valid Standard Webhooks secret: %w", errors.Unwrap(err))}
		}
		if !f.signer.CanSign() {
			return &hookwell.ConfigError{Field: "Secret", Err: errors.New("the destination's secret is a public key, which cannot sign: give a whsec_ secret")}
		}
	case c.Source == nil:
		return &hookwell.ConfigError{Field: "Source", Err: errors.New("a signing key is required: set Config.Source or Config.Secret")}
	case !c.Source.CanSign():
		return &hookwell.ConfigError{Field: "Secret", Err: fmt.Errorf("source %q is signed with the provider's private key, so its events cannot be signed again: "+
			"give the destination a secret, and verify Standard Webhooks in the application", c.Source.Name())}
	default:
		f.signer = c.Source
	}
	return nil
}

func (f *forwarder) forwardEvent(ctx context.Context, e inbox.Event) error {
	target, signedURL, err := f.resolveURLs(e.Path)
	if err != nil {
		return inbox.Permanent(err)
	}
	unsigned := e.Event
	unsigned.Time, unsigned.Path, unsigned.Header = time.Time{}, "", f.buildHeader(ctx, e)
	if f.hasDestinationSecret {
		unsigned.ID = e.IdempotencyKey
		if f.sourceScheme != nil {
			unsigned.Query = f.sourceScheme.RemoveQuerySignature(unsigned.Query)
		}
	}
	r, err := f.signer.Sign(unsigned, signedURL)
	if err != nil {
		return inbox.Permanent(err)
	}
	maps.Copy(r.Header, f.header) // again, since configured headers override those that Sign wrote
	query := r.URL.RawQuery
	*r.URL = *target
	r.URL.RawQuery, r.Host = query, f.host
	f.applyHeaderCase(r.Header)

	resp, err := f.client.send(ctx, r)
	if err != nil {
		return inbox.Unavailable(f.wrapTransportError(err, r, unsigned))
	}
	e.Report(resp.status, f.redactSecrets(resp.body, r, unsigned))
	return f.classifyResponse(resp)
}
