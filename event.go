package hookwell

import (
	"cmp"
	"net/http"
	"time"

	"github.com/go-hookwell/hookwell/internal/body"
	"github.com/go-hookwell/hookwell/internal/scheme"
)

// defaultMaxDecodedBody exceeds the body limit of every built-in scheme.
const defaultMaxDecodedBody = 64 << 20

// Event is a verified webhook.
type Event struct {
	// Source is the name of the source that verified it.
	Source string
	// ID and Type are the sender's, and are empty if it sends none. One longer
	// than 512 bytes is truncated, and ends in a digest of the whole.
	ID, Type string
	// Time is the signed time, or zero if the scheme signs none.
	Time time.Time
	// Body is the exact bytes received.
	Body []byte
	// Method and Query are the request's. The query is raw, with no "?".
	Method, Query string
	// Path is the part of the request's path that a wildcard matched, escaped as
	// received and with a leading "/". It is empty for a source with a fixed path.
	Path string
	// Header is the request's own map, not a copy. Most schemes sign little or none of it.
	Header http.Header
	// SecretID is the fingerprint of the secret that matched. See [Source.SecretIDs].
	SecretID string
	// MaxDecodedBody is the maximum size in bytes to which [Event.JSON] decompresses
	// Body. For a compressed request it is the source's body limit. Zero means 64 MiB.
	MaxDecodedBody int64
}

// JSON returns the JSON that the event carries: the body, the JSON in a form's
// payload field, a form's fields as an object, or the payload of a body that
// contains only a JWS named signedPayload. In a form, a repeated field is an array,
// and a multipart file is an object with filename, content_type and size.
//
// It follows the request's Content-Encoding and charset, and skips a byte order mark.
func (e Event) JSON() ([]byte, error) {
	content := body.Decode(body.Request{
		Method: e.Method, Query: e.Query, Header: e.Header, Body: e.Body, Limit: cmp.Or(e.MaxDecodedBody, defaultMaxDecodedBody),
	})
	data, err := content.JSON()
	if err == nil && content.Form == nil {
		if payload, ok := scheme.SignedPayload(data); ok {
			return payload, nil
		}
	}
	return data, err
}

func (e Event) toMessage() scheme.Message {
	return scheme.Message{ID: e.ID, Type: e.Type, Method: e.Method, Query: e.Query, Header: e.Header, Body: e.Body}
}

func (e Event) withMessage(m scheme.Message) Event {
	e.ID, e.Type, e.Method, e.Query, e.Header, e.Body = m.ID, m.Type, m.Method, m.Query, m.Header, m.Body
	return e
}
