package hookwell

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

// ErrHandshake is returned for a probe or handshake, which is not an event. Its response has been written.
var ErrHandshake = errors.New("the request is a handshake, and its response has been written")

// Reason says why a request was rejected. It is one of a small fixed set, and safe as a metric's label.
type Reason string

// Reasons for status 401. The response is the same for all of them.
const (
	ReasonSignatureMissing   Reason = scheme.SignatureMissing   // the signature, or a value that it covers, is absent or empty
	ReasonSignatureMalformed Reason = scheme.SignatureMalformed // no signature has the scheme's format
	ReasonSignatureMismatch  Reason = scheme.SignatureMismatch  // the secret or the signed bytes differ
	ReasonSignatureReused    Reason = "signature_reused"        // the signature was seen before with another body
	ReasonHeaderRepeated     Reason = scheme.HeaderRepeated     // the signature or a signed header was sent twice
	ReasonTooManySignatures  Reason = scheme.TooManySignatures  // more than 16, or more than 16 KiB
	ReasonTimestampInvalid   Reason = scheme.TimeInvalid        // the time is absent, or not in the scheme's format
	ReasonTimestampTooOld    Reason = scheme.TimeTooOld         // the signature is valid, but has expired
	ReasonTimestampInFuture  Reason = scheme.TimeInFuture       // the signature is valid, but its timestamp is in the future
	ReasonWrongAccount       Reason = scheme.WrongAccount       // the provider signed it for another account
	ReasonBodyConsumed       Reason = "body_consumed"           // earlier middleware read the body
	ReasonIPNotAllowed       Reason = "ip_not_allowed"          // the client is not in SourceConfig.AllowedIPs
)

// Reasons for other statuses.
const (
	ReasonMethod         Reason = "method_not_allowed"  // 405
	ReasonBodyTooLarge   Reason = scheme.BodyTooLarge   // 413
	ReasonBodyIncomplete Reason = "body_incomplete"     // 400: the upload was interrupted or timed out
	ReasonNotJSON        Reason = "body_not_json"       // 400: only with validation
	ReasonInvalid        Reason = "validation_failed"   // 422
	ReasonOverloaded     Reason = "overloaded"          // 503: the Budget is exhausted
	ReasonKeyUnavailable Reason = scheme.KeyUnavailable // 503: the provider's key could not be fetched
)

// getResponse returns the status and body of the response for r.
func (r Reason) getResponse() (status int, body string) {
	switch r {
	case ReasonMethod:
		return http.StatusMethodNotAllowed, `{"error":"method_not_allowed"}`
	case ReasonBodyTooLarge:
		return http.StatusRequestEntityTooLarge, `{"error":"webhook_body_too_large"}`
	case ReasonBodyIncomplete:
		return http.StatusBadRequest, `{"error":"webhook_body_incomplete"}`
	case ReasonNotJSON:
		return http.StatusBadRequest, `{"error":"webhook_body_not_json"}`
	case ReasonInvalid:
		return http.StatusUnprocessableEntity, `{"error":"webhook_payload_invalid"}`
	case ReasonOverloaded, ReasonKeyUnavailable:
		return http.StatusServiceUnavailable, `{"error":"webhook_unavailable"}`
	}
	return http.StatusUnauthorized, `{"error":"webhook_signature_invalid"}`
}

// Refusal is the error for a request that was not accepted. It is for the operator, not the sender.
type Refusal struct {
	Reason Reason
	// Status is the HTTP status to respond with.
	Status int
	// Detail adds context, such as the clock skew. It quotes no text from the request.
	Detail string

	cause error
}

func newRefusal(reason Reason, detail string) *Refusal {
	status, _ := reason.getResponse()
	return &Refusal{Reason: reason, Status: status, Detail: detail}
}

func (r *Refusal) withCause(cause error) *Refusal {
	r.cause = cause
	return r
}

func (r *Refusal) Error() string {
	if r.Detail == "" {
		return "webhook refused: " + string(r.Reason)
	}
	return "webhook refused: " + string(r.Reason) + ": " + r.Detail
}

// Unwrap returns the error from validation, if any. It may quote the body, so Error omits it.
func (r *Refusal) Unwrap() error { return r.cause }

func (s *Source) newTooLargeRefusal() *Refusal {
	return newRefusal(ReasonBodyTooLarge, fmt.Sprintf("the limit is %d bytes", s.maxBody))
}

func newConsumedRefusal() *Refusal {
	return newRefusal(ReasonBodyConsumed, "the body was read before it was verified: run verification before the middleware that reads it")
}
