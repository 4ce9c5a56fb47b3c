package scheme

import (
	"crypto/sha256"
	"net/http"
	"strings"
)

// readIDAndType returns the ID and type of a request, or of r.Item.
func (v *Verifier) readIDAndType(r *Request) (id, eventType string) {
	id, eventType = v.idField.getValue(r), v.typeField.getValue(r)
	if eventType == "" && r.Item == "" && v.Def.Batch != "" && (v.idField == nil || v.IsIDAdded()) {
		eventType = v.findCommonType(r)
	}
	if v.Def.Describe != nil {
		schemeID, schemeType := v.Def.Describe(r, id, eventType)
		if v.EventID == "" {
			id = schemeID
		}
		if v.EventType == "" {
			eventType = schemeType
		}
	}
	return TruncateName(id), TruncateName(eventType)
}

// TruncateName limits name to MaxNameLen bytes. A digest replaces the end, so long names stay distinct.
func TruncateName(name string) string {
	if len(name) <= MaxNameLen {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return strings.ToValidUTF8(name[:MaxNameLen-1-2*len(sum)], "") + "~" + Hex.Encode(sum[:])
}

// Message is a verified request, or one element of it.
type Message struct {
	ID, Type, Method, Query string
	Header                  http.Header
	Body                    []byte

	decoded *decodedBody // see Verifier.Decode
}

func (v *Verifier) newRequest(m *Message) *Request {
	return &Request{Method: m.Method, Query: m.Query, Header: m.Header, Body: m.Body, verifier: v, decoded: m.decoded}
}

// newItemRequest is newRequest, with Item set if m is a batch of one.
func (v *Verifier) newItemRequest(m *Message) *Request {
	r := v.newRequest(m)
	if v.Def.Batch != "" {
		r.Item = v.getSingleItem(r)
	}
	return r
}

// HasStableID reports whether the ID is safe to dedupe on.
func (v *Verifier) HasStableID() bool { return v.EventID != "" || !v.Def.UnstableID }

// IsIDAdded reports whether the source deduplicates on an ID that version 0.1.0 did not.
func (v *Verifier) IsIDAdded() bool { return v.EventID == "" && v.Def.IDAdded }

// ReadSchemeType returns the type of m as the definition reads it. Dedupe keys use this type,
// because Config.EventType is only for routing.
func (v *Verifier) ReadSchemeType(m Message) string {
	if v.EventType == "" {
		return m.Type
	}
	return v.readSchemeType(v.newItemRequest(&m), m.ID)
}

func (v *Verifier) readSchemeType(r *Request, id string) string {
	eventType := v.schemeType.getValue(r)
	if v.Def.Describe != nil {
		_, eventType = v.Def.Describe(r, id, eventType)
	}
	return TruncateName(eventType)
}

// ReadIdentity returns the values that identify an event, besides its ID.
func (v *Verifier) ReadIdentity(m Message) []string {
	if v.identity == nil {
		return nil
	}
	r := v.newItemRequest(&m)
	values := make([]string, len(v.identity))
	for i, f := range v.identity {
		if f == nil {
			values[i] = v.ReadSchemeType(m)
		} else {
			values[i] = f.getValue(r)
		}
	}
	return values
}

// HashSignedContent returns a digest of the text that the signature of m covers.
func (v *Verifier) HashSignedContent(m Message) (sum [sha256.Size]byte, ok bool) {
	s := new(scratch)
	m.decoded = nil
	s.Request = *v.newRequest(&m)
	if v.readSignatures(s) != nil {
		return sum, false
	}
	if v.timestampField != nil {
		s.Timestamp = v.timestampField.getValue(&s.Request)
	}
	messages, err := v.buildMessages(&s.Request)
	if err != nil {
		return sum, false
	}
	return hashTexts(messages...), true
}
