package scheme

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/go-hookwell/hookwell/internal/body"
)

// FormType is the content type of a form.
const FormType = body.FormType

// Request is a request being verified or signed. When verifying, Header and Body
// are the caller's and must not be changed. A hook must not keep the Request.
type Request struct {
	Context context.Context
	Method  string
	// Query is the raw query, as received.
	Query  string
	Header http.Header
	Body   []byte
	// Timestamp is the signed time as the sender wrote it, and Time is its value.
	Timestamp string
	Time      time.Time
	// Signatures are those found in Def.Signature, still encoded.
	Signatures []string
	// Item is the element of a batch that item fields read.
	Item string
	// Key is the key that matched, or that signs.
	Key *Key
	// Payload is the JSON that body fields read, if that is not the body. An
	// Authenticator may set it.
	Payload []byte

	verifier    *Verifier
	url         string // set when signing
	form, query url.Values
	decoded     *decodedBody // nil while fields read the raw body
	// fieldCache, if not nil, keeps body fields, so that each element of a batch does not scan the envelope again.
	fieldCache map[string]string
}

// URL is the configured public URL. The request's own query replaces the
// configured one, since senders add parameters and sign them.
func (r *Request) URL() string {
	base := r.url
	if base == "" {
		base = r.verifier.URL
	}
	base, _, _ = strings.Cut(base, "#")
	if r.Query == "" {
		return base
	}
	base, _, _ = strings.Cut(base, "?")
	return base + "?" + r.Query
}

// Option returns the value of one of the scheme's options.
func (r *Request) Option(name string) string { return r.verifier.Options[name] }

// FirstOption returns the first of an option's comma-separated values.
func (r *Request) FirstOption(name string) string {
	first, _, _ := strings.Cut(r.Option(name), ",")
	return strings.TrimSpace(first)
}

// Verifier returns the Verifier that handles the request.
func (r *Request) Verifier() *Verifier { return r.verifier }

// Content returns the text that Def.Content describes.
func (r *Request) Content() ([]byte, error) {
	var t signedText
	err := t.renderContent(r.verifier.content, r)
	return t.joinBytes(), err
}

// Now returns the time of the source's clock.
func (r *Request) Now() time.Time { return r.verifier.Now() }

// MAC returns the HMAC of message under the key that matched, or else the first.
// A caller who chooses message gets a signature, so restrict it first.
func (r *Request) MAC(message []byte) []byte {
	key := r.Key
	if key == nil {
		key = r.verifier.Keys[0]
	}
	return key.computeMAC(nil, &signedText{body: message})
}

// IsForm reports whether the content type is that of a form.
func (r *Request) IsForm() bool { return IsForm(r.Header) }

// IsForm reports whether h gives the content type of a form.
func IsForm(h http.Header) bool { return body.ParseMediaType(h.Get("Content-Type")) == FormType }

// Params returns the query's parameters, omitting malformed ones.
func (r *Request) Params() url.Values {
	if r.query == nil {
		r.query, _ = url.ParseQuery(r.Query)
	}
	return r.query
}

// Form returns the body's form fields, or the query's for a GET. It fails if any
// field is malformed, since a field that is skipped would go unsigned.
func (r *Request) Form() (url.Values, error) {
	if r.form != nil {
		return r.form, nil
	}
	text, parse := r.Body, url.ParseQuery
	if r.decoded != nil {
		if r.decoded.Form != nil {
			return r.decoded.Form, nil
		}
		if text = r.decoded.Text; !body.StartsJSON(text) {
			parse = body.ParseForm
		}
	}
	if r.Method == http.MethodGet && len(r.Body) == 0 {
		text = []byte(r.Query)
	}
	form, err := parse(string(text))
	if err != nil {
		return nil, NewFailure(SignatureMalformed, "the body is not a well-formed form")
	}
	r.form = form
	return form, nil
}

// JSON returns the value at a gjson path in the body, or in a form's payload field.
func (r *Request) JSON(path string) gjson.Result {
	return gjson.GetBytes(r.getDocument(), path)
}

func (r *Request) getDocument() []byte {
	switch {
	case r.Payload != nil:
		return r.Payload
	case r.decoded != nil:
		return r.decoded.getDocument()
	case body.StartsJSON(r.Body):
		return r.Body
	case r.IsForm():
		form, _ := r.Form()
		if payload := []byte(form.Get(body.PayloadField)); body.StartsJSON(payload) {
			r.Payload = payload
		}
	}
	return r.Payload
}

// SetJSON sets the value at a path in the body, and leaves all other bytes as they are.
func (r *Request) SetJSON(path string, value any) error {
	data, err := sjson.SetBytes(r.Body, path, value)
	if err == nil {
		r.SetBody(data)
	}
	return err
}

// SetBody replaces the body of a request being signed.
func (r *Request) SetBody(data []byte) { r.Body, r.form, r.Payload = data, nil, nil }

// SetParam sets a query parameter of a request being signed. Others keep their order and encoding.
func (r *Request) SetParam(name, value string) {
	r.Query, r.query = setParam(r.Query, name, value), nil
}

// SetForm sets a form field of a request being signed.
func (r *Request) SetForm(name, value string) {
	r.SetBody([]byte(setParam(string(r.Body), name, value)))
}

func setParam(pairs, name, value string) string {
	if pairs = removeParam(pairs, name); pairs != "" {
		pairs += "&"
	}
	return pairs + url.QueryEscape(name) + "=" + url.QueryEscape(value)
}

func removeParam(pairs, name string) string {
	var kept []string
	for pair := range strings.SplitSeq(pairs, "&") {
		key, _, _ := strings.Cut(pair, "=")
		if key, _ = url.QueryUnescape(key); key != name {
			kept = append(kept, pair)
		}
	}
	return strings.Join(kept, "&")
}

// BodyDigest returns the SHA-256 of the body, in hex.
func (r *Request) BodyDigest() string {
	sum := sha256.Sum256(r.Body)
	return Hex.Encode(sum[:])
}

// HasToken reports whether a query parameter equals the secret in option. It is false if option is unset.
func (r *Request) HasToken(param, option string) bool {
	// Compare digests, so that timing does not reveal the secret's length.
	actual, expected := sha256.Sum256([]byte(r.Params().Get(param))), sha256.Sum256([]byte(r.Option(option)))
	return r.Option(option) != "" && subtle.ConstantTimeCompare(actual[:], expected[:]) == 1
}
