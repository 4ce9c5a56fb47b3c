package scheme

import "errors"

// Reasons for which a Verifier rejects a request. The root package documents them.
const (
	SignatureMissing   = "signature_missing"
	SignatureMalformed = "signature_malformed"
	SignatureMismatch  = "signature_mismatch"
	HeaderRepeated     = "header_repeated"
	TooManySignatures  = "too_many_signatures"
	TimeInvalid        = "timestamp_invalid"
	TimeTooOld         = "timestamp_too_old"
	TimeInFuture       = "timestamp_in_future"
	WrongAccount       = "wrong_account"
	BodyTooLarge       = "body_too_large"
	KeyUnavailable     = "key_unavailable"
)

// Failure is the cause of a rejection. Detail contains no request data.
type Failure struct{ Reason, Detail string }

func (f *Failure) Error() string { return f.Reason + ": " + f.Detail }

// NewFailure returns a *Failure.
func NewFailure(reason, detail string) error { return &Failure{reason, detail} }

// AsFailure returns err as a Failure. The text of any other error is dropped,
// because a parser's error may quote its input.
func AsFailure(err error) *Failure {
	if f, ok := errors.AsType[*Failure](err); ok {
		return f
	}
	return &Failure{SignatureMalformed, "the request does not match the scheme's format"}
}

// ErrMismatch is the failure of a well-formed signature that matches no secret.
var ErrMismatch = NewFailure(SignatureMismatch, "the signature does not match any configured secret")
