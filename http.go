package hookwell

import (
	"cmp"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

const (
	// uploadTimeout limits the time to read a body. Providers' own timeouts are shorter.
	uploadTimeout = 45 * time.Second
	// maxDiagnosedBodySize is the largest rejected body that is verified again to log a hint.
	maxDiagnosedBodySize = 1 << 20
)

// Read reads and verifies a request. If it returns an error it has already
// responded, and the error is a [*Refusal], which it has also logged, or [ErrHandshake].
// Until it is verified, the body counts against b or, if b is nil, the source's own budget.
func (s *Source) Read(w http.ResponseWriter, r *http.Request, b *Budget) (Event, error) {
	b = cmp.Or(b, s.budget)
	controller := http.NewResponseController(w)
	server, _ := r.Context().Value(http.ServerContextKey).(*http.Server)
	hasDeadline := server != nil && (server.ReadTimeout <= 0 || server.ReadTimeout > uploadTimeout) &&
		controller.SetReadDeadline(time.Now().Add(uploadTimeout)) == nil
	if refusal := s.ipFilter.checkClient(r); refusal != nil {
		// "Connection: close" would distinguish this 401. The deadline bounds the server's wait for the body.
		return Event{}, s.rejectRequest(w, refusal, nil, nil)
	}
	isMethodAllowed := slices.Contains(s.verifier.Def.Methods, r.Method)
	var body []byte
	var refusal *Refusal
	switch {
	case !isMethodAllowed && s.verifier.Def.Probe == nil:
		refusal = newRefusal(ReasonMethod, "")
	case r.ContentLength > s.maxBody:
		refusal = s.newTooLargeRefusal()
	default:
		var u *upload
		body, u, refusal = s.readBody(w, r, b)
		defer b.release(u)
	}
	if refusal != nil {
		if r.ProtoMajor < 2 { // HTTP/2 resets only the stream
			w.Header().Set("Connection", "close") // otherwise the server waits for the rest of the body
		}
		return Event{}, s.rejectRequest(w, refusal, nil, nil)
	}
	if hasDeadline {
		_ = controller.SetReadDeadline(time.Time{}) // otherwise its expiry cancels the request's context
	}

	var e Event
	response := s.verifier.Probe(r, body)
	switch {
	case response != nil:
	case !isMethodAllowed:
		refusal = newRefusal(ReasonMethod, "")
	default:
		response, refusal = s.verifyRequest(r, body, true, &e)
	}
	if refusal != nil {
		return Event{}, s.rejectRequest(w, refusal, r, body)
	}
	if response != nil {
		return Event{}, s.writeHandshake(w, response)
	}
	return e, nil
}

func (s *Source) writeHandshake(w http.ResponseWriter, response *scheme.Response) error {
	if response.Status == http.StatusServiceUnavailable {
		return s.rejectRequest(w, newRefusal(ReasonKeyUnavailable, response.Notice), nil, nil)
	}
	if response.Notice != "" {
		if log := s.log.getLogger("handshake"); log != nil {
			log.Info("handshake handled", "notice", response.Notice)
		}
	}
	w.Header().Set("X-Content-Type-Options", "nosniff") // the body may echo the caller's text
	writeResponse(w, response)
	return ErrHandshake
}

// Acknowledge writes the scheme's success response.
func (s *Source) Acknowledge(w http.ResponseWriter, _ Event) {
	writeResponse(w, &s.verifier.Def.Success)
}

// Refuse responds and logs as [Source.Read] does for reason.
func (s *Source) Refuse(w http.ResponseWriter, reason Reason) {
	_ = s.rejectRequest(w, newRefusal(reason, ""), nil, nil)
}

// rejectRequest responds and logs. If r is not nil, the hint is based on r and body.
func (s *Source) rejectRequest(w http.ResponseWriter, refusal *Refusal, r *http.Request, body []byte) error {
	switch refusal.Status {
	case http.StatusUnauthorized:
		// Some senders send their credentials only in response to a challenge.
		if s.verifier.Def.Algorithm == scheme.Basic {
			w.Header().Set("WWW-Authenticate", `Basic realm="webhooks", charset="UTF-8"`)
		}
	case http.StatusMethodNotAllowed:
		w.Header().Set("Allow", strings.Join(s.verifier.Def.Methods, ", "))
	case http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "5")
	}
	status, text := refusal.Reason.getResponse()
	if s.verifier.Def.EmptyRefusalBody {
		text = ""
	}
	writeResponse(w, &scheme.Response{Status: status, ContentType: "application/json", Body: text})

	if log := s.log.getLogger(string(refusal.Reason)); log != nil {
		attrs := []any{"reason", string(refusal.Reason), "status", status}
		if refusal.Detail != "" {
			attrs = append(attrs, "detail", refusal.Detail)
		}
		if s.explain {
			if len(body) > maxDiagnosedBodySize {
				r = nil
			}
			attrs = append(attrs, "hint", s.buildHint(refusal, r, body, nil))
		}
		log.Warn("webhook refused", attrs...)
	}
	return refusal
}

func writeResponse(w http.ResponseWriter, response *scheme.Response) {
	for name, values := range response.Header {
		w.Header()[http.CanonicalHeaderKey(name)] = slices.Clone(values)
	}
	if response.ContentType != "" || response.Body != "" {
		w.Header().Set("Content-Type", cmp.Or(response.ContentType, "text/plain; charset=utf-8"))
	}
	w.WriteHeader(cmp.Or(response.Status, http.StatusOK))
	if response.Body != "" {
		_, _ = io.WriteString(w, response.Body) // an error means that the client disconnected
	}
}
