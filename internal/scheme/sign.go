package scheme

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/go-hookwell/hookwell/internal/body"
)

// CanSign reports whether a key that signs is configured.
func (v *Verifier) CanSign() bool { return len(v.selectSigningKeys("")) > 0 }

// selectSigningKeys returns the keys that sign: all of them where the format lists
// several, or else the one with the given fingerprint, or else the first.
func (v *Verifier) selectSigningKeys(secretID string) []*Key {
	keys := slices.DeleteFunc(slices.Clone(v.Keys), func(k *Key) bool {
		return k.isAlternate || k.Public != nil && k.Private == nil
	})
	if len(keys) < 2 || v.Def.MultiSignature != 0 && (v.Def.MultiSignature != InEachHeader || len(keys) <= len(v.signatureRefs)) {
		return keys
	}
	i := max(0, slices.IndexFunc(keys, func(k *Key) bool { return k.ID == secretID }))
	return keys[i : i+1]
}

// Sign returns m as the sender would send it to target at the given time. An
// empty secretID marks a new event, which gets an ID if it has none.
func (v *Verifier) Sign(m Message, timestamp time.Time, secretID, target string) (*http.Request, error) {
	keys := v.selectSigningKeys(secretID)
	if len(keys) == 0 {
		return nil, errors.New("the sender signs with a private key: configure a generated private key as the secret")
	}
	u, err := url.Parse(target)
	if err != nil {
		return nil, errors.New("the URL to sign for is malformed") // err would quote its credentials
	}
	r := v.newRequest(&m)
	r.Context, r.Key, r.Time, r.url = context.Background(), keys[0], timestamp, target
	r.Method, r.Query = cmp.Or(m.Method, v.Def.Methods[0]), mergeQuery(u.RawQuery, m.Query)
	if r.Header = m.Header.Clone(); r.Header == nil {
		r.Header = http.Header{}
	}
	if err := v.prepareRequest(r, &m, secretID == ""); err != nil {
		return nil, err
	}
	if v.authenticator != nil {
		err = v.authenticator.Sign(r, keys[0])
	} else {
		err = v.signRequest(r, keys)
	}
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(r.Header, func(_ string, values []string) bool { return values == nil })
	u.RawQuery, u.Fragment = r.Query, ""
	out, err := http.NewRequestWithContext(r.Context, r.Method, "", bytes.NewReader(r.Body))
	if err != nil {
		return nil, err
	}
	out.URL, out.Host, out.Header = u, u.Host, r.Header
	return out, nil
}

// mergeQuery adds the event's parameters to the target's, which a sender cannot override.
func mergeQuery(target, event string) string {
	if target == "" || event == "" {
		return target + event
	}
	targetParams, _ := url.ParseQuery(target)
	for name := range targetParams {
		event = removeParam(event, name)
	}
	return strings.TrimSuffix(target+"&"+event, "&")
}

// prepareRequest writes everything but the signature into r.
func (v *Verifier) prepareRequest(r *Request, m *Message, isNewEvent bool) error {
	r.Header.Del("Content-Length")
	for _, f := range v.signatureRefs {
		// The key stays, without a value, so that Hooks.WriteSignatures knows which headers the sender used.
		if _, present := r.Header[f.name]; present && f.location == inHeader {
			r.Header[f.name] = nil
		}
	}
	if isNewEvent && r.Header.Get("Content-Type") == "" {
		r.Header.Set("Content-Type", cmp.Or(v.Def.Sample.ContentType, "application/json"))
		if body.StartsJSON(r.Body) && r.IsForm() {
			r.Header.Set("Content-Type", "application/json")
		}
	}
	for name, value := range v.Def.RequiredHeaders {
		r.Header.Set(name, value)
	}
	if !httpguts.ValidHeaderFieldValue(m.ID) && v.idField.getHeaderName() != "" || !httpguts.ValidHeaderFieldValue(m.Type) && v.typeField.getHeaderName() != "" {
		return errors.New("the ID or type contains a control character, which is invalid in a header")
	}
	v.idField.setHeaderValue(r, m.ID)
	v.typeField.setHeaderValue(r, m.Type)
	if (isNewEvent || strings.Contains(v.Def.Content, "{id}")) && v.schemeID.getHeaderName() != "" && v.schemeID.getValue(r) == "" {
		v.schemeID.setHeaderValue(r, v.Def.Sample.NewID())
	}
	for _, s := range v.content {
		if name := s.field.getHeaderName(); name != "" && s.field.getValue(r) == "" && !s.field[0].optional {
			r.Header.Set(name, rand.Text()) // a nonce
		}
		// A verifier may read any alternative of a signed header, so they must agree.
		if s.field.getHeaderName() != "" && len(s.field[0].alternatives) > 1 && s.field[0].getValue(r) != "" {
			if err := setAlternatives(r, s.field[0].alternatives, s.field[0].getValue(r)); err != nil {
				return err
			}
		}
	}
	if r.Timestamp = v.Def.TimeUnit.Format(r.Time); v.timestampField != nil {
		if err := setAlternatives(r, v.timestampField[0].alternatives, r.Timestamp); err != nil {
			return err
		}
	}
	if v.Def.Prepare != nil {
		return v.Def.Prepare(r)
	}
	return nil
}

// setAlternatives writes value to the first of refs, and to each other one that r contains.
func setAlternatives(r *Request, refs []valueRef, value string) error {
	for i, f := range refs {
		if i == 0 || f.isPresent(r) {
			if err := f.setValue(r, value); err != nil {
				return err
			}
		}
	}
	return nil
}

// isPresent reports whether r contains f. A header counts even if prepareRequest cleared its value.
func (f valueRef) isPresent(r *Request) bool {
	if f.location == inHeader {
		_, present := r.Header[f.name]
		return present
	}
	return f.getValue(r) != ""
}

// getHeaderName returns the name of the header that the field reads first, if any.
func (f field) getHeaderName() string {
	if len(f) == 0 || f[0].alternatives[0].location != inHeader {
		return ""
	}
	return f[0].alternatives[0].name
}

// setHeaderValue sets f to value if its first alternative is a header. It never changes the body.
func (f field) setHeaderValue(r *Request, value string) {
	name := f.getHeaderName()
	if name == "" || value == "" {
		return
	}
	if len(f) > 1 {
		if f[0].getValue(r) != "" {
			return
		}
		value, _, _ = strings.Cut(value, ".")
	}
	if received := f[0].getValue(r); TruncateName(received) == value && httpguts.ValidHeaderFieldValue(received) {
		value = received // not the truncated copy, and possibly from another alternative
	}
	if r.Header.Get(name) != value {
		r.Header.Set(name, value)
	}
}

// buildMessages returns the text to sign, for each part of r.
func (v *Verifier) buildMessages(r *Request) ([]signedText, error) {
	if v.Def.Parts == nil {
		messages := make([]signedText, 1)
		return messages, messages[0].renderContent(v.content, r)
	}
	parts, err := v.Def.Parts(r)
	if err != nil {
		return nil, err
	}
	if len(parts) == 0 {
		return nil, errors.New("the body contains nothing that the scheme signs")
	}
	messages := make([]signedText, len(parts))
	for i, part := range parts {
		if len(part.Messages) > 0 {
			messages[i].body = part.Messages[0]
		}
	}
	return messages, nil
}

func (v *Verifier) signRequest(r *Request, keys []*Key) error {
	messages, err := v.buildMessages(r)
	if err != nil {
		return err
	}
	if v.Def.WriteSignatures != nil {
		keys = keys[:1]
	}
	var signatures []string
	for _, key := range keys {
		for i := range messages {
			signature, err := key.signText(&messages[i])
			if err != nil {
				return err
			}
			signatures = append(signatures, v.Def.Encoding.Encode(signature))
		}
	}
	if v.Def.WriteSignatures != nil {
		return v.Def.WriteSignatures(r, signatures)
	}
	return r.WriteSignatures(signatures...)
}

// WriteSignatures writes encoded signatures to Def.Signature, formatted with Def.Format.
func (r *Request) WriteSignatures(signatures ...string) error {
	v := r.verifier
	switch v.Def.MultiSignature {
	case InRepeatedHeader:
		for i, signature := range signatures {
			r.Header.Add(v.signatureRefs[i%len(v.signatureRefs)].name, v.layout.formatValue(r.Timestamp, signature))
		}
	case InEachHeader:
		// With fewer keys than the sender had, a signature is reused: the verifier may read any of its headers.
		for i, f := range v.signatureRefs {
			if i < len(signatures) || f.isPresent(r) {
				r.Header.Set(f.name, v.layout.formatValue(r.Timestamp, signatures[i%len(signatures)]))
			}
		}
	default:
		return setAlternatives(r, v.signatureRefs, v.layout.formatValue(r.Timestamp, signatures...))
	}
	return nil
}
