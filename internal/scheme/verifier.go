package scheme

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Config contains a source's secrets and its overrides of a definition.
type Config struct {
	Secrets []string
	// Header overrides the name of the signature header.
	Header string
	// Tolerance replaces the definition's tolerance.
	Tolerance time.Duration
	// EventID and EventType replace the definition's fields.
	EventID, EventType string
	URL                string
	Options            map[string]string
	Client             *http.Client
	Now                func() time.Time
}

// Verifier is a definition with its secrets and settings. It is safe for concurrent use.
type Verifier struct {
	Def Def // with defaults applied
	Config
	Keys []*Key

	signatureRefs      []valueRef
	layout             layout
	content            []segment
	timestampField     field
	schemeID           field // Def.ID, even if Config.EventID overrides it
	schemeType         field
	idField, typeField field
	identity           []field // a nil field means the event type
	optionFields       map[string]field
	signedHeaders      []string // each may occur only once in a request
	credentials        []valueRef
	authenticator      Authenticator
	scratchPool        sync.Pool

	discriminator []discriminatorInput
	// splitsBatches is true if the elements of a batch can differ in ID or type.
	splitsBatches bool
	// keyReadsBody is true if the key of an event with an ID can depend on the body's fields.
	keyReadsBody bool
}

// New validates d and c, and returns their Verifier.
func New(d Def, c Config) (*Verifier, error) {
	v := &Verifier{Def: d.WithDefaults(), Config: c}
	v.Tolerance = cmp.Or(c.Tolerance, v.Def.Tolerance)
	if v.Tolerance < time.Second || v.Tolerance > MaxTolerance {
		return nil, newFieldError("Tolerance", "tolerance %s is out of range: use 1s to %s", v.Tolerance, MaxTolerance)
	}
	for _, step := range []func() error{v.validateEnums, v.parseFields, v.parseSignature, v.parseContent, v.checkOptions, v.parseSecrets} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	v.scratchPool.New = func() any { return new(scratch) }
	if d.Custom != nil {
		var err error
		if v.authenticator, err = d.Custom(v); err != nil {
			return nil, err
		}
	}
	return v, nil
}

// WithDefaults returns d with defaults applied to unset fields.
func (d Def) WithDefaults() Def {
	d.Algorithm = cmp.Or(d.Algorithm, HMACSHA256)
	switch d.Algorithm {
	case Basic:
		d.Signature, d.Format, d.Encoding = cmp.Or(d.Signature, "header.Authorization"), "Basic {sig}", Base64
	case Token:
		d.Encoding = cmp.Or(d.Encoding, Text)
	}
	if !d.Algorithm.IsBearer() && d.Parts == nil && d.Custom == nil {
		d.Content = cmp.Or(d.Content, "{body}")
	}
	d.Format = cmp.Or(d.Format, "{sig}")
	d.Encoding = cmp.Or(d.Encoding, Hex)
	d.TimeUnit = cmp.Or(d.TimeUnit, Seconds)
	d.Tolerance = cmp.Or(d.Tolerance, 5*time.Minute)
	d.MaxBody = cmp.Or(d.MaxBody, 1<<20)
	d.Success.Status = cmp.Or(d.Success.Status, http.StatusOK)
	d.NeedsURL = d.NeedsURL || strings.Contains(d.Content, "{url}")
	if len(d.Methods) == 0 {
		d.Methods = []string{http.MethodPost}
	}
	return d
}

// HasTimestamp reports whether Time or Format declares a signed timestamp.
func (d Def) HasTimestamp() bool { return d.Time != "" || strings.Contains(d.Format, "{ts}") }

func validateEnum[T ~string](label string, value T, allowed ...T) error {
	if slices.Contains(allowed, value) {
		return nil
	}
	return fmt.Errorf("%s %q is unknown: use one of %v", label, value, allowed)
}

func (v *Verifier) validateEnums() error {
	d := &v.Def
	return cmp.Or(
		validateEnum("algorithm", d.Algorithm, HMACSHA256, HMACSHA1, HMACSHA512, Ed25519, ECDSASHA256, RSASHA256, Token, Basic),
		validateEnum("encoding", d.Encoding, Hex, Base64, Base64URL, Text),
		validateEnum("secret encoding", cmp.Or(d.Secret.Encoding, Text), Text, Hex, Base64, Base64URL),
		validateEnum("time unit", d.TimeUnit, Seconds, Millis, RFC3339, SecondsOrMillis),
	)
}

func (v *Verifier) parseFields() error {
	var first error
	parse := func(label, text string) field {
		f, err := parseField(text)
		if err != nil && first == nil {
			first = fmt.Errorf("%s: %w", label, err)
		}
		if v.Def.Batch == "" && first == nil && slices.ContainsFunc(f.listRefs(), valueRef.isInItem) {
			first = fmt.Errorf("%s: %q reads an item, but the scheme has no batch", label, text)
		}
		return f
	}
	d := &v.Def
	v.schemeID, v.schemeType = parse("id", d.ID), parse("type", d.Type)
	if first != nil {
		return first
	}
	if v.idField = parse("id", cmp.Or(v.EventID, d.ID)); first != nil {
		return &FieldError{"ID", first}
	}
	if v.typeField = parse("type", cmp.Or(v.EventType, d.Type)); first != nil {
		return &FieldError{"Type", first}
	}
	v.timestampField = parse("time", d.Time)
	if v.EventID == "" {
		for _, text := range d.Identity {
			if text == "type" {
				text = ""
			}
			v.identity = append(v.identity, parse("identity", text))
		}
	}
	// Joining is ambiguous: ("a.b", "c") and ("a", "b.c") give one ID. So each part is a key input too.
	if len(v.idField) > 1 {
		for i := range v.idField {
			v.identity = append(v.identity, v.idField[i:i+1])
		}
	}
	for _, text := range d.Discriminator {
		input := discriminatorInput{keyword: text}
		if text != DiscriminatorType && text != DiscriminatorBody {
			input = newFieldInput(parse("discriminator", text))
		}
		v.discriminator = append(v.discriminator, input)
	}
	v.splitsBatches = d.Batch != "" && (d.Describe != nil || slices.ContainsFunc(slices.Concat(v.idField, v.typeField).listRefs(), valueRef.isInItem))
	v.keyReadsBody = v.computeKeyReadsBody()
	v.credentials = []valueRef{{inHeader, "Authorization"}, {inHeader, "Proxy-Authorization"}, {inHeader, "Cookie"}}
	for _, text := range d.Credentials {
		v.credentials = append(v.credentials, parse("credentials", text).listRefs()...)
	}
	for _, o := range d.Options {
		if o.MustMatchField != "" && v.Options[o.Name] != "" {
			if v.optionFields == nil {
				v.optionFields = map[string]field{}
			}
			v.optionFields[o.Name] = parse(o.Name, o.MustMatchField)
		}
	}
	return first
}

func (v *Verifier) computeKeyReadsBody() bool {
	if v.idField == nil && !v.IsIDAdded() || !v.HasStableID() {
		return false
	}
	inputs, usesType := slices.Clone(v.idField), false
	for _, f := range v.identity {
		inputs, usesType = append(inputs, f...), usesType || f == nil
	}
	for _, input := range v.discriminator {
		if input.keyword == DiscriminatorBody {
			return true
		}
		inputs, usesType = append(inputs, input.field...), usesType || input.keyword == DiscriminatorType
	}
	if usesType {
		inputs = append(inputs, v.schemeType...)
	}
	return v.Def.Describe != nil || v.Def.Discriminate != nil || slices.ContainsFunc(inputs.listRefs(), valueRef.isInBody)
}

func (v *Verifier) parseSignature() error {
	d := &v.Def
	if v.Header != "" {
		if !strings.HasPrefix(d.Signature, "header.") && (d.Signature == "" || !d.Algorithm.IsBearer()) {
			return newFieldError("Header", "header: this scheme's signature is not in a header, so there is none to rename")
		}
		if _, err := parseRef("header." + v.Header); err != nil {
			return newFieldError("Header", "header: %q is not a header's name", v.Header)
		}
		d.Signature = "header." + v.Header
	}
	text := d.Signature
	if strings.Contains(text, "{n}") {
		numbered := make([]string, 100)
		for i := range numbered {
			numbered[i] = strings.Replace(text, "{n}", strconv.Itoa(i+1), 1)
		}
		text = strings.Join(numbered, "|")
	}
	f, err := parseField(text)
	if err != nil {
		return fmt.Errorf("signature: %w", err)
	}
	if v.signatureRefs = f.listRefs(); f == nil && d.Parts == nil && d.Custom == nil {
		return errors.New("signature: name the field that contains it, as in header.X-Signature")
	}
	if d.Algorithm.IsBearer() {
		v.credentials = append(v.credentials, v.signatureRefs...)
	}
	v.layout, err = parseLayout(d.Format, d.Separator)
	return err
}

func (v *Verifier) parseContent() (err error) {
	if v.content, err = parseContent(v.Def.Content, v.schemeID); err != nil {
		return fmt.Errorf("content: %w", err)
	}
	signed := v.timestampField.listRefs()
	for _, s := range v.content {
		if s.name == "ts" && !v.Def.HasTimestamp() {
			return errors.New("content: {ts} needs a time: name its field, or put {ts} in the format")
		}
		signed = append(signed, s.field.listRefs()...)
	}
	for _, f := range signed {
		if f.location == inHeader {
			v.signedHeaders = append(v.signedHeaders, f.name)
		}
	}
	return nil
}

func (v *Verifier) checkOptions() error {
	if v.Def.NeedsURL {
		if u, err := url.Parse(v.URL); err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" {
			return newFieldError("URL", "the scheme signs the URL: set the public URL, complete and exactly as registered with the sender")
		}
	}
	var names []string
	for _, o := range v.Def.Options {
		names = append(names, o.Name)
		if o.Required && strings.TrimSpace(v.Options[o.Name]) == "" {
			return newFieldError("Options["+o.Name+"]", "option %s is required: %s", o.Name, o.Doc)
		}
	}
	for name := range v.Options {
		if len(names) == 0 {
			return newFieldError("Options["+name+"]", "option %q is unknown: the scheme takes none", name)
		}
		if err := validateEnum("option", name, names...); err != nil {
			return &FieldError{"Options[" + name + "]", err}
		}
	}
	return nil
}

func (v *Verifier) parseSecrets() error {
	if len(v.Secrets) == 0 && !v.Def.Secret.Optional {
		return newFieldError("Secrets", "no secret: configure at least one")
	}
	if len(v.Secrets) > MaxSecrets {
		return newFieldError("Secrets", "%d secrets are too many: configure at most %d", len(v.Secrets), MaxSecrets)
	}
	v.Secrets = slices.Clone(v.Secrets)
	for i, secret := range v.Secrets {
		v.Secrets[i] = strings.TrimSpace(strings.TrimPrefix(secret, "\uFEFF"))
		keys, err := v.Def.parseSecret(v.Secrets[i])
		if err != nil {
			return newFieldError(fmt.Sprintf("Secrets[%d]", i), "secret %d %w", i+1, err)
		}
		v.Keys = append(v.Keys, keys...)
	}
	return nil
}

// SecretIDs returns the fingerprint of each secret, in order.
func (v *Verifier) SecretIDs() []string {
	var ids []string
	for _, k := range v.Keys {
		if !k.isAlternate {
			ids = append(ids, k.ID)
		}
	}
	return ids
}

// Authenticator returns the result of Def.Custom, or nil.
func (v *Verifier) Authenticator() Authenticator { return v.authenticator }
