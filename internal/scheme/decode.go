package scheme

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"runtime"

	"github.com/go-hookwell/hookwell/internal/body"
)

// decompressionSlots bounds the memory of bodies that are decompressed before they are verified.
var decompressionSlots = make(chan struct{}, runtime.GOMAXPROCS(0))

// decodedBody is the source of body and form fields once a request is verified.
// Verification and signing never use it: they read the raw bytes, as version 0.1.0 did.
type decodedBody struct {
	body.Content
	// document is the JSON that body fields read. It is built on first use.
	document []byte
}

// decodeBody returns nil for JSON that needs no decoding.
func (v *Verifier) decodeBody(method, query string, header http.Header, data []byte) *decodedBody {
	if !body.NeedsDecoding(header, data) {
		return nil
	}
	return &decodedBody{Content: body.Decode(body.Request{Method: method, Query: query, Header: header, Body: data, Limit: v.Def.MaxBody})}
}

// isFormObject reports whether body fields read a form's own fields, not the JSON in its payload field.
func (d *decodedBody) isFormObject() bool {
	return d != nil && d.Form != nil && !body.StartsJSON([]byte(d.Form.Get(body.PayloadField)))
}

func (d *decodedBody) getDocument() []byte {
	switch {
	case d.document != nil:
	case d.isFormObject():
		d.document, _ = d.JSON() // a malformed form has no fields
	case d.Form != nil:
		d.document = []byte(d.Form.Get(body.PayloadField))
	case body.StartsJSON(d.Text):
		d.document = d.Text
	}
	return d.document
}

// getFormValue returns the form field that the body path names, with its exact
// bytes. In JSON, invalid UTF-8 is replaced, which would make different IDs equal.
func (d *decodedBody) getFormValue(path string) (string, bool) {
	if d == nil || len(d.Form[path]) != 1 || !d.isFormObject() {
		return "", false
	}
	return d.Form[path][0], true
}

// getCanonicalBytes returns the content without what a sender may encode differently on a retry.
func (d *decodedBody) getCanonicalBytes() []byte {
	if d.Form == nil || len(d.Files) > 0 {
		return d.Text
	}
	if len(d.Form) == 1 && len(d.Form[body.PayloadField]) == 1 {
		return []byte(d.Form.Get(body.PayloadField))
	}
	return []byte(d.Form.Encode())
}

// enableDecoding makes the fields of a verified request read its decoded body.
func (r *Request) enableDecoding() {
	if r.decoded = r.verifier.decodeBody(r.Method, r.Query, r.Header, r.Body); r.decoded != nil {
		r.form = nil
		if r.verifier.authenticator == nil {
			r.Payload = nil
		}
	}
}

// getSignedBody returns the bytes that replace {body}.
func (r *Request) getSignedBody() ([]byte, error) {
	if !r.verifier.Def.SignsDecodedBody {
		return r.Body, nil
	}
	data, err := body.Decompress(r.Header, r.Body, r.verifier.Def.MaxBody)
	switch {
	case errors.Is(err, body.ErrTooLarge):
		return nil, NewFailure(BodyTooLarge, fmt.Sprintf("the limit is %d bytes after decompression", r.verifier.Def.MaxBody))
	case err != nil:
		return r.Body, nil // a proxy may have decompressed it and kept the header
	}
	return data, nil
}

// Decode returns m with fields that read its decoded body. With Def.SignsDecodedBody,
// its Body is the signed bytes, because anyone can compress those differently.
func (v *Verifier) Decode(m Message) Message {
	if v.Def.SignsDecodedBody && m.Header["Content-Encoding"] != nil {
		if data, err := v.newRequest(&m).getSignedBody(); err == nil {
			m.Header, m.Body = omitHeaders(m.Header, "Content-Encoding"), data
		}
	}
	m.decoded = v.decodeBody(m.Method, m.Query, m.Header, m.Body)
	return m
}

// DependsOnHeaders reports whether the unsigned Content-Type and Content-Encoding
// headers can change the fields of m.
func (m *Message) DependsOnHeaders() bool { return len(m.Body) > 0 && !body.IsPlainJSON(m.Body) }

// ReadAsLegacy returns the decoded message m as version 0.1.0 read it, and false if that is the same.
func (v *Verifier) ReadAsLegacy(m Message) (Message, bool) {
	if m.decoded == nil && !v.IsIDAdded() {
		return m, false
	}
	legacy := m
	if legacy.decoded = nil; m.decoded != nil {
		legacy.ID, legacy.Type = v.readVariantIDAndType(&m, &legacy)
	}
	if v.IsIDAdded() || !v.HasStableID() {
		legacy.ID = ""
	}
	return legacy, true
}

// ReadWithoutFields returns the decoded message m as if its body had no fields, so
// that nothing in it depends on Content-Type or Content-Encoding. It returns false
// if those headers cannot change the ID, identity or discriminator of m.
func (v *Verifier) ReadWithoutFields(m Message) (Message, bool) {
	if !v.keyReadsBody || !m.DependsOnHeaders() {
		return m, false
	}
	opaque := m
	opaque.Header = omitHeaders(m.Header, "Content-Type", "Content-Encoding")
	opaque.decoded = &decodedBody{Content: body.Content{Form: url.Values{}}}
	opaque.ID, opaque.Type = v.readVariantIDAndType(&m, &opaque)
	return opaque, true
}

// readVariantIDAndType returns the ID and type of variant, another decoding of m. It keeps
// a value of m that was not read from the request, since the application then chose it.
func (v *Verifier) readVariantIDAndType(m, variant *Message) (id, eventType string) {
	originalID, originalType := v.readIDAndType(v.newItemRequest(m))
	id, eventType = v.readIDAndType(v.newItemRequest(variant))
	if originalID != m.ID {
		id = m.ID
	}
	if originalType != m.Type {
		eventType = m.Type
	}
	return id, eventType
}

// omitHeaders returns a shallow copy of header without the canonical names.
func omitHeaders(header http.Header, names ...string) http.Header {
	copied := make(http.Header, len(header))
	maps.Copy(copied, header)
	for _, name := range names {
		delete(copied, name)
	}
	return copied
}
