package catalog

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"time"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

// defineMailgun reads the timestamp, token and signature from a JSON object for events, and from form fields for routes.
func defineMailgun() []scheme.Def {
	return []scheme.Def{{
		Name: "mailgun", BodyUnsigned: true, MaxRetryAge: 9 * time.Hour, // Mailgun retries for 8 hours.
		// The ID is unique only within a day. The body is unsigned, so there is no discriminator.
		ID: "body.event-data.id", Identity: []string{"body.event-data.timestamp"}, Type: "body.event-data.event",
		MaxBody: 50 * mib, // Routes post complete messages.
		Hooks:   scheme.Hooks{Parts: buildMailgunParts, Prepare: prepareMailgunRequest, WriteSignatures: writeMailgunSignatures},
		Doc: scheme.Doc{
			Title: "Mailgun", Summary: "Mailgun email events and routes",
			Setup:      "Use the HTTP webhook signing key, not an API key. For a subaccount's events, its parent's key works too.",
			Signed:     "the timestamp and a random token, but not the event",
			Collisions: "No. The ID is unique only within a day, so the event's timestamp must match too.",
			Retries:    "An event's retry is recognized if it keeps both, which is unconfirmed. A route's message has no ID, so a retry with a new token is stored as a new event.",
			Forwarding: "The body changes: `timestamp`, `token`, `signature` and any `parent-signature` are written again for each attempt. In a form, they move to the end.",
		},
		Sample: newMailgunSample(),
	}}
}

// maxMailgunFields bounds the work on an unverified multipart body.
const maxMailgunFields = 2000

func buildMailgunParts(r *scheme.Request) ([]scheme.Part, error) {
	fields, err := readMailgunFields(r)
	if err != nil {
		return nil, err
	}
	if fields["token"] == "" {
		return nil, scheme.NewFailure(scheme.SignatureMissing, "the body has no token field")
	}
	var ok bool
	if r.Time, ok = scheme.Seconds.Parse(fields["timestamp"]); !ok {
		return nil, scheme.NewFailure(scheme.TimeInvalid, "the body's timestamp field is missing, or is not in Unix seconds")
	}
	return []scheme.Part{{
		Messages:   [][]byte{[]byte(fields["timestamp"] + fields["token"])},
		Signatures: []string{fields["signature"], fields["parent-signature"]},
	}}, nil
}

// readMailgunFields uses the last value of each form field, because a message's custom variables precede Mailgun's.
func readMailgunFields(r *scheme.Request) (map[string]string, error) {
	fields := map[string]string{"timestamp": "", "token": "", "signature": "", "parent-signature": ""}
	switch {
	case getMultipartBoundary(r) != "":
		return fields, forEachFormPart(r, func(part *multipart.Part) error {
			if _, isSignatureField := fields[part.FormName()]; !isSignatureField {
				return nil
			}
			value, err := io.ReadAll(io.LimitReader(part, scheme.MaxSignatureLen))
			fields[part.FormName()] = string(value)
			return err
		})
	case isMailgunRoute(r):
		form, err := r.Form()
		for name := range fields {
			if values := form[name]; values != nil {
				fields[name] = values[len(values)-1]
			}
		}
		return fields, err
	}
	object := r.JSON("signature")
	for name := range fields {
		fields[name] = scheme.FormatLiteral(object.Get(name))
	}
	return fields, nil
}

// isMailgunRoute also checks the body, because clients such as curl label JSON as a form.
func isMailgunRoute(r *scheme.Request) bool {
	return r.IsForm() && !bytes.HasPrefix(r.Body, []byte("{"))
}

// prepareMailgunRequest generates a token for each attempt, because receivers reject a reused token.
func prepareMailgunRequest(r *scheme.Request) error {
	token := make([]byte, 25)
	rand.Read(token)
	return errors.Join(setMailgunField(r, "timestamp", r.Timestamp), setMailgunField(r, "token", scheme.Hex.Encode(token)))
}

// writeMailgunSignatures also replaces parent-signature, which a receiver that has the parent account's key verifies.
func writeMailgunSignatures(r *scheme.Request, signatures []string) error {
	fields, err := readMailgunFields(r)
	if err == nil && fields["parent-signature"] != "" {
		err = setMailgunField(r, "parent-signature", signatures[0])
	}
	return errors.Join(err, setMailgunField(r, "signature", signatures[0]))
}

func setMailgunField(r *scheme.Request, name, value string) error {
	switch {
	case getMultipartBoundary(r) != "":
		return setFormPart(r, name, value)
	case isMailgunRoute(r):
		r.SetForm(name, value)
		return nil
	case !r.JSON("@this").IsObject():
		return errors.New("the body must be a JSON object or a form, because it carries the signature")
	}
	return r.SetJSON("signature."+name, value)
}

// getMultipartBoundary returns an empty string unless the body is a multipart form.
func getMultipartBoundary(r *scheme.Request) string {
	mediaType, params, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if mediaType != "multipart/form-data" {
		return ""
	}
	return params["boundary"]
}

func forEachFormPart(r *scheme.Request, visit func(*multipart.Part) error) error {
	reader := multipart.NewReader(bytes.NewReader(r.Body), getMultipartBoundary(r))
	for range maxMailgunFields {
		part, err := reader.NextRawPart()
		if err == io.EOF { // A wrapped EOF means a truncated body.
			return nil
		}
		if err != nil || visit(part) != nil {
			return newMalformedError("the body is not a well-formed multipart form")
		}
	}
	return newMalformedError(fmt.Sprintf("the multipart form has %d fields or more", maxMailgunFields))
}

// setFormPart moves a field to the end of a multipart form, and keeps the other parts' bytes.
func setFormPart(r *scheme.Request, name, value string) error {
	var body bytes.Buffer
	writer := multipart.NewWriter(&body)
	if err := writer.SetBoundary(getMultipartBoundary(r)); err != nil {
		return err
	}
	err := forEachFormPart(r, func(part *multipart.Part) error {
		if part.FormName() == name {
			return nil
		}
		copied, err := writer.CreatePart(part.Header)
		if err == nil {
			_, err = io.Copy(copied, part)
		}
		return err
	})
	err = errors.Join(err, writer.WriteField(name, value), writer.Close())
	r.SetBody(body.Bytes())
	return err
}

func newMailgunSample() scheme.Sample {
	return scheme.Sample{
		Type: "delivered",
		Body: `{"signature":{},"event-data":{"id":"{{id}}","event":"{{type}}","timestamp":{{unix}}.25,"log-level":"info","recipient":"ada@example.com","recipient-domain":"example.com",` +
			`"tags":["receipts"],"user-variables":{"order":"1042"},"delivery-status":{"code":250,"message":"OK","attempt-no":1},` +
			`"message":{"headers":{"message-id":"receipt-1042@example.com","from":"shop@example.com","to":"ada@example.com","subject":"Your receipt"}}}}`,
	}
}
