package hookwell

import (
	"bytes"
	"context"
	"io"
	"net/http"
)

type eventKey struct{}

// FromContext returns the event that [Source.Middleware] or [Source.Handler] verified.
func FromContext(ctx context.Context) (Event, bool) {
	e, ok := ctx.Value(eventKey{}).(Event)
	return e, ok
}

// Middleware passes only verified requests to next, which finds the event with
// [FromContext] and can read the same bytes from r.Body. It handles handshakes
// itself. It does not deduplicate, so next receives duplicates.
//
// If the scheme does not sign the body (see [Source.Seal]), it rejects a signature that
// the source has accepted with another body. The source keeps at least its last 50,000
// signatures in memory; use an inbox for a check that spans restarts and instances.
func (s *Source) Middleware(next http.Handler) http.Handler {
	return s.Handler(func(w http.ResponseWriter, r *http.Request, _ Event) { next.ServeHTTP(w, r) })
}

// Handler is like [Source.Middleware], for a function that takes the event and
// so cannot be mounted unverified. The function must respond; see [Source.Acknowledge].
func (s *Source) Handler(handle func(w http.ResponseWriter, r *http.Request, e Event)) http.Handler {
	return &verifyingHandler{s, handle}
}

type verifyingHandler struct {
	source *Source
	handle func(http.ResponseWriter, *http.Request, Event)
}

func (v *verifyingHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	e, err := v.source.Read(w, r, nil)
	if err != nil {
		return
	}
	if seal, ok := v.source.Seal(e); ok && !v.source.seals.bindBody(seal, e.Body) {
		v.source.Refuse(w, ReasonSignatureReused)
		return
	}
	r = r.WithContext(context.WithValue(r.Context(), eventKey{}, e))
	r.Body = io.NopCloser(bytes.NewReader(e.Body))
	v.handle(w, r, e)
}

// VerifiesWebhooks marks the handler for [VerifiedRoutes].
func (*verifyingHandler) VerifiesWebhooks() {}

// VerifiedRoutes returns a function that reports whether mux sends a request to a
// handler that verifies it. Give it to a CSRF middleware as its exemption: a
// signature replaces the CSRF token, and no list of paths has to be maintained.
//
// Such a handler is one from [Source.Middleware] or [Source.Handler], or any with
// a method VerifiesWebhooks(), mounted on mux or on a ServeMux within it. One that
// other middleware wraps is not recognised, and stays protected.
func VerifiedRoutes(mux *http.ServeMux) func(*http.Request) bool {
	return func(r *http.Request) bool {
		handler, _ := mux.Handler(r)
		if inner, ok := handler.(*http.ServeMux); ok {
			return VerifiedRoutes(inner)(r)
		}
		_, ok := handler.(interface{ VerifiesWebhooks() })
		return ok
	}
}
