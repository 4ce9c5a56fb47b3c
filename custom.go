package hookwell

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

const customName = "custom"

// Scheme describes a sender that has no built-in scheme, with the same primitives as the built-in ones.
//
// A field names a value in the request: "header.X-Id", "query.id", "form.id",
// "body.data.id" (a path in the JSON) or "item.id" (a path in an element of
// Batch). "a|b" is the first that is present. "a+b" joins two with a dot, and is
// absent if either is, unless that one ends in "?".
type Scheme struct {
	// Signature is the field that contains the signature. It is required.
	Signature string `yaml:"signature"`
	// Format is the layout of that field, as in "sha256={sig}" or "t={ts},v1={sig}". It defaults to "{sig}".
	Format string `yaml:"format"`
	// Separator splits the field into entries, any of which may be the signature.
	// It defaults to a comma if Format has {ts}, and otherwise to none.
	Separator string `yaml:"separator"`
	// Content is the signed text. A placeholder in braces is body, ts, id, url, method
	// or a field. It defaults to "{body}", and must cover the body, any time and, for
	// a GET, the URL.
	Content string `yaml:"content"`
	// SignsDecodedBody is for a sender that signs the body and then compresses it. The
	// signature is checked after Content-Encoding is reversed, up to the body limit.
	SignsDecodedBody bool `yaml:"signs_decoded_body"`
	// Algorithm is hmac-sha256 (the default), hmac-sha1, hmac-sha512, ed25519,
	// ecdsa-sha256, rsa-sha256, token (the secret itself) or basic (user:password).
	Algorithm string `yaml:"algorithm"`
	// Encoding of the signature is hex (the default), base64 or base64url.
	Encoding string `yaml:"encoding"`

	// SecretEncoding is text (the default: the secret is the key), hex, base64 or base64url.
	SecretEncoding string `yaml:"secret_encoding"`
	// SecretPrefix is removed from a secret that has it before it is decoded, so it needs a SecretEncoding.
	SecretPrefix string `yaml:"secret_prefix"`
	// SecretMin is the minimum size of a key in bytes. It defaults to 16.
	SecretMin int `yaml:"secret_min"`

	// Time is the field that contains the signed time, unless Format has {ts}.
	Time string `yaml:"time"`
	// TimeUnit is seconds (the default), milliseconds or rfc3339.
	TimeUnit string `yaml:"time_unit"`
	// Resends is how long the sender retries with the first attempt's time. By default each attempt has a new timestamp.
	Resends time.Duration `yaml:"resends"`

	// ID is the field that is the same on retries and differs between events. With none, every request is a new event.
	ID string `yaml:"id"`
	// Type is the field that contains the event's type.
	Type string `yaml:"type"`
	// Discriminator lists signed values that differ between two events with one ID and
	// never between retries: fields, "type", or "body" for the whole body. An event is a
	// duplicate only if these match too. If nil, it is the type, as far as that is signed.
	Discriminator []string `yaml:"discriminator"`
	// Batch is the path of a JSON list of events, "@this" if the body is the list, or
	// "@lines" for JSON lines. If ID or Type reads an item, each element is stored as an event.
	Batch string `yaml:"batch"`

	// Methods that carry events. It defaults to POST.
	Methods []string `yaml:"methods"`
	// SuccessStatus, SuccessType and SuccessBody are the response to a stored event. The default is an empty 200.
	SuccessStatus int    `yaml:"success_status"`
	SuccessType   string `yaml:"success_type"`
	SuccessBody   string `yaml:"success_body"`
}

// buildDefinition converts c. The sourceType is SourceConfig.Type, which applies if c has no Type.
func (c *Scheme) buildDefinition(sourceType string) (scheme.Def, error) {
	d := scheme.Def{
		Name: customName, Algorithm: scheme.Algorithm(c.Algorithm), Encoding: scheme.Encoding(c.Encoding),
		Signature: c.Signature, Format: c.Format, Separator: c.Separator, Content: c.Content, SignsDecodedBody: c.SignsDecodedBody,
		Secret: scheme.Secret{Prefix: c.SecretPrefix, Encoding: scheme.Encoding(c.SecretEncoding), Min: c.SecretMin},
		Time:   c.Time, TimeUnit: scheme.TimeUnit(c.TimeUnit), MaxRetryAge: c.Resends,
		ID: c.ID, Type: c.Type, Batch: strings.TrimPrefix(c.Batch, "body."),
		Success: scheme.Response{Status: c.SuccessStatus, ContentType: c.SuccessType, Body: c.SuccessBody},
	}
	if d.Batch == "body" {
		d.Batch = "@this"
	}
	for _, method := range c.Methods {
		d.Methods = append(d.Methods, strings.ToUpper(method))
	}
	if strings.Contains(c.Format, "{ts}") {
		d.Separator = cmp.Or(c.Separator, ",")
	}
	if d.Separator != "" && !d.Algorithm.IsBearer() {
		d.MultiSignature = scheme.InList
	}
	d = d.WithDefaults()
	err := validateCustomDefinition(&d)
	if err == nil {
		d.Discriminator, err = c.resolveDiscriminator(d, cmp.Or(c.Type, sourceType))
	}
	return d, err
}

// resolveDiscriminator returns the inputs of d's discriminator. It rejects an unsigned
// one, with which a replay could be made a new event.
func (c *Scheme) resolveDiscriminator(d scheme.Def, typeField string) ([]string, error) {
	if c.Discriminator == nil {
		return d.ListSignedFields(typeField), nil
	}
	inputs := slices.Clone(c.Discriminator)
	for i, input := range inputs {
		if input == scheme.DiscriminatorType {
			inputs[i] = typeField
		}
		if input != scheme.DiscriminatorBody && !slices.Equal(d.ListSignedFields(inputs[i]), inputs[i:i+1]) {
			err := fmt.Errorf("discriminator: %q is not a signed field: use body, body.PATH, form.NAME, item.PATH, or a type or field that content covers", input)
			return nil, &ConfigError{Field: fmt.Sprintf("Custom.Discriminator[%d]", i), Err: err}
		}
	}
	return inputs, nil
}

// validateCustomDefinition rejects a custom scheme that is inconsistent or would accept forged requests.
func validateCustomDefinition(d *scheme.Def) error {
	signsValue := func(name string) bool { return strings.Contains(d.Content, "{"+name+"}") }
	// readsFrom reports whether any alternative or part of field is in one of locations.
	readsFrom := func(field string, locations ...string) bool {
		return slices.ContainsFunc(strings.FieldsFunc(field, func(r rune) bool { return r == '|' || r == '+' }), func(part string) bool {
			location, _, _ := strings.Cut(strings.TrimSpace(part), ".")
			return slices.Contains(locations, location)
		})
	}
	signatureInBody := readsFrom(d.Signature, "body", "form", "item")
	switch status := d.Success.Status; {
	case status < 200 || status > 299:
		return fmt.Errorf("success status %d is not a 2xx", status)
	case status == http.StatusNoContent && d.Success.Body != "":
		return errors.New("a success status of 204 cannot have a body: use 200")
	case d.Secret.Min < 0 || d.MaxRetryAge < 0:
		return fmt.Errorf("secret_min and resends cannot be negative, got %d and %s", d.Secret.Min, d.MaxRetryAge)
	case d.Secret.Prefix != "" && cmp.Or(d.Secret.Encoding, scheme.Text) == scheme.Text && !d.Algorithm.IsAsymmetric():
		return errors.New("secret_prefix needs a secret_encoding: a text secret is used unchanged as the key, so remove any prefix that the sender omits")
	case d.Time != "" && strings.Contains(d.Format, "{ts}"):
		return errors.New("the timestamp is given twice: set time or put {ts} in format, not both")
	case d.Algorithm.IsBearer() && (d.Content != "" || d.HasTimestamp()):
		return fmt.Errorf("algorithm %s signs nothing: remove content and time", d.Algorithm)
	case d.Algorithm.IsBearer() && signatureInBody:
		return errors.New("a token in the body would be stored with it: name a header or query parameter")
	case d.Algorithm.IsBearer():
		return nil
	case d.Encoding == scheme.Text:
		return errors.New("a signature's encoding is hex, base64 or base64url")
	case !signsValue("body"):
		return errors.New("content must contain {body}, or a captured signature would be valid for any body")
	case slices.Contains(d.Methods, http.MethodGet) && !signsValue("url"):
		return errors.New("a GET has no body, so content must contain {url} too, or a captured signature would be valid for any query")
	case signatureInBody:
		return errors.New("a signature cannot be inside the body that it covers: name a header or query parameter")
	case d.HasTimestamp() && (d.Time == "" || readsFrom(d.Time, "header", "headers", "query")) && !slices.ContainsFunc([]string{"ts", d.Time}, signsValue):
		return errors.New("content must contain {ts}, or anyone could change the timestamp")
	}
	return nil
}
