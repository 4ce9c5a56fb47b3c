package inbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/internal/lograte"
	"github.com/go-hookwell/hookwell/internal/scheme"
	"github.com/go-hookwell/hookwell/internal/urlpath"
)

// ServeHTTP receives for the source that the last path segment names, so an
// inbox can be mounted under any prefix. It never redirects.
func (b *Inbox) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	b.serveSource(w, r, b.routes.Load().sources[path.Base(r.URL.Path)], "")
}

// Handler receives for one of the inbox's sources, at whatever path it is mounted.
// After [Inbox.Reconfigure] it receives for the new source of the same name.
//
// If source is not one of the inbox's but has the name of one, requests get 503
// and an error is logged: they are never verified with the other source's secrets.
func (b *Inbox) Handler(source *hookwell.Source) http.Handler {
	return b.newEndpoint(source, nil)
}

// Endpoint is like [Inbox.Handler], but responds with 404 unless the request's path
// matches pattern. A pattern that ends in "/*", such as "/bank/*", also matches
// the paths below it that have no dot segment, and sets [hookwell.Event.Path].
// A scheme that signs the URL cannot have such a pattern.
func (b *Inbox) Endpoint(source *hookwell.Source, pattern string) (*Endpoint, error) {
	parsed, err := urlpath.Parse(pattern, scheme.GetSourceScheme(source).Def.NeedsURL)
	if err != nil {
		return nil, fmt.Errorf("source %q: %w", source.Name(), err)
	}
	paths := &urlpath.Table[struct{}]{}
	paths.Add(parsed, struct{}{})
	return b.newEndpoint(source, paths), nil
}

// Endpoint is the [http.Handler] of one source. It never redirects.
type Endpoint struct {
	inbox  *Inbox
	source *hookwell.Source
	// paths is nil if every path matches.
	paths    *urlpath.Table[struct{}]
	errorLog lograte.Limiter
}

func (b *Inbox) newEndpoint(source *hookwell.Source, paths *urlpath.Table[struct{}]) *Endpoint {
	return &Endpoint{inbox: b, source: source, paths: paths}
}

// ServeHTTP implements [http.Handler].
func (e *Endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	source, err := e.inbox.resolveSource(e.source)
	e.serveSource(w, r, source, err)
}

// Snapshot returns a handler that keeps the inbox's current secrets and routing, and
// ignores later calls of [Inbox.Reconfigure]. A server whose paths change with the
// configuration replaces all its snapshots in one step after each Reconfigure.
func (e *Endpoint) Snapshot() http.Handler {
	source, err := e.inbox.resolveSource(e.source)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { e.serveSource(w, r, source, err) })
}

func (e *Endpoint) serveSource(w http.ResponseWriter, r *http.Request, source *sourceRoutes, resolveErr error) {
	suffix, matches := "", true
	if e.paths != nil {
		_, suffix, matches = e.paths.Lookup(r.URL)
	}
	switch {
	case !matches:
		writeError(w, http.StatusNotFound, "unknown_source")
	case resolveErr != nil:
		if e.errorLog.Allow() {
			e.inbox.log.Error("an event could not be stored", "error", resolveErr)
		}
		writeError(w, http.StatusServiceUnavailable, "source_misconfigured")
	default:
		e.inbox.serveSource(w, r, source, suffix)
	}
}

// VerifiesWebhooks marks the inbox for [hookwell.VerifiedRoutes].
func (*Inbox) VerifiesWebhooks() {}

// VerifiesWebhooks marks the endpoint for [hookwell.VerifiedRoutes].
func (*Endpoint) VerifiesWebhooks() {}

func (b *Inbox) serveSource(w http.ResponseWriter, r *http.Request, source *sourceRoutes, pathSuffix string) {
	if source == nil {
		writeError(w, http.StatusNotFound, "unknown_source")
		return
	}
	name := source.Name()
	var receipt Receipt
	trace, ends := b.beginRequest(r, name)
	defer func() { b.endRequest(name, receipt, ends) }()

	e, err := source.Read(w, r, b.budget)
	if err != nil {
		receipt.Refusal, _ = errors.AsType[*hookwell.Refusal](err)
		return
	}
	e.Path = pathSuffix
	// A client disconnect does not cancel the commit: the sender may never resend.
	switch receipt = newReceipt(b.storeEvent(context.Background(), source, e, trace)); {
	case receipt.Refusal != nil:
		source.Refuse(w, receipt.Refusal.Reason)
	case receipt.Err != nil:
		if b.unstoredLog.Allow() {
			b.log.Error("an event could not be stored, and its sender got 503", "source", name, "error", receipt.Err)
		}
		w.Header().Set("Retry-After", "5")
		writeError(w, http.StatusServiceUnavailable, "not_stored")
	default:
		source.Acknowledge(w, e)
	}
}

func writeError(w http.ResponseWriter, status int, code string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, `{"error":"`+code+`"}`) // This fails only if the client has disconnected.
}
