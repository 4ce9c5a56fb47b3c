package scheme

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"regexp"
	"slices"
	"strings"
)

// Entries of Def.Discriminator that are not fields.
const (
	DiscriminatorType = "type"
	DiscriminatorBody = "body"
)

// discriminatorInput is a parsed entry of Def.Discriminator: a keyword or a field.
type discriminatorInput struct {
	keyword string
	field   field
	// keySuffix, if set, is the end of the JSON key that field reads, with its closing quote.
	keySuffix []byte
}

// plainPathPattern matches a gjson path without wildcards, modifiers or escapes that ends in an object key.
var plainPathPattern = regexp.MustCompile(`^(?:[\w-]+\.)*([A-Za-z_][\w-]*)$`)

func newFieldInput(f field) discriminatorInput {
	input := discriminatorInput{field: f}
	if refs := f.listRefs(); len(refs) == 1 && refs[0].location == inBody {
		if match := plainPathPattern.FindStringSubmatch(refs[0].name); match != nil {
			input.keySuffix = []byte(match[1] + `"`)
		}
	}
	return input
}

// isAbsent reports whether a substring search proves that the field is absent. Optional
// fields usually are, and parsing the whole body to find that out is several times slower.
func (input *discriminatorInput) isAbsent(r *Request) bool {
	if input.keySuffix == nil {
		return false
	}
	document := r.getDocument()
	return !containsKey(document, input.keySuffix) && !bytes.Contains(document, []byte(`\u`))
}

// ComputeDiscriminator hashes the values that distinguish two events with the ID
// of m. It returns zero if the definition has none. Stores keep the result, so
// the layout must never change.
func (v *Verifier) ComputeDiscriminator(m Message) int64 {
	if v.discriminator == nil && v.Def.Discriminate == nil {
		return 0
	}
	var buffer [256]byte
	encoded := buffer[:0]
	if v.EventType == "" && v.Def.Discriminate == nil && len(v.discriminator) == 1 && v.discriminator[0].keyword == DiscriminatorType {
		return hashDiscriminator(appendValue(encoded, m.Type)) // the common case allocates no Request
	}
	s := v.scratchPool.Get().(*scratch)
	defer v.releaseScratch(s)
	r := &s.Request
	if *r = *v.newRequest(&m); v.Def.Batch != "" {
		r.Item = v.getSingleItem(r)
	}
	if v.authenticator != nil {
		r.Payload, _ = SignedPayload(m.Body) // as the Authenticator set it
	}
	eventType := m.Type
	if v.EventType != "" {
		eventType = v.readSchemeType(r, m.ID)
	}
	for _, input := range v.discriminator {
		switch input.keyword {
		case DiscriminatorType:
			encoded = appendValue(encoded, eventType)
		case DiscriminatorBody:
			data := m.Body
			if m.decoded != nil {
				data = m.decoded.getCanonicalBytes()
			}
			sum := sha256.Sum256(data)
			encoded = appendValue(encoded, string(sum[:]))
		default:
			if m.decoded == nil && input.isAbsent(r) {
				encoded = appendValue(encoded, "")
				continue
			}
			// Each part is a value of its own: joined, all would be absent if one is.
			for _, part := range input.field {
				encoded = appendValue(encoded, part.getValue(r))
			}
		}
	}
	if v.Def.Discriminate != nil {
		for _, value := range v.Def.Discriminate(r, m.ID, eventType) {
			encoded = appendValue(encoded, value)
		}
	}
	return hashDiscriminator(encoded)
}

// ComputeItemDiscriminator distinguishes the items of one request, which share its
// keys. The base is the item's own discriminator, or zero.
func ComputeItemDiscriminator(index int, id string, base int64) int64 {
	return hashDiscriminator(binary.AppendVarint(binary.AppendVarint(appendValue(nil, id), int64(index)), base))
}

// appendValue prefixes value with its length, so that ("ab", "c") and ("a", "bc") hash differently.
func appendValue(encoded []byte, value string) []byte {
	return append(binary.AppendUvarint(encoded, uint64(len(value))), value...)
}

// hashDiscriminator never returns zero, which matches any discriminator.
func hashDiscriminator(encoded []byte) int64 {
	sum := sha256.Sum256(encoded)
	return int64(binary.BigEndian.Uint64(sum[:]) | 1)
}

// WithSourceID returns d for a source that names its own ID field. The body's digest
// and Hooks.Discriminate are removed, because they assume the sender's own ID and
// could defeat the source's. The fields stay, and so does a signed type.
func (d Def) WithSourceID() Def {
	inputs := slices.DeleteFunc(slices.Clone(d.Discriminator), func(input string) bool { return input == DiscriminatorBody })
	if !slices.Contains(inputs, DiscriminatorType) {
		inputs = append(inputs, d.WithDefaults().ListSignedFields(d.Type)...)
	}
	d.Discriminator, d.Discriminate = inputs, nil
	return d
}

// ListSignedFields returns the field itself if the signature covers all of it, and
// otherwise its signed alternatives and parts. The defaults of d must be filled in.
func (d Def) ListSignedFields(text string) []string {
	names := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune("|+?", r) })
	signed := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !d.isSigned(name) })
	if len(names) > 0 && len(signed) == len(names) {
		return []string{text}
	}
	return signed
}

// isSigned reports whether Content covers the named value. With a bearer token every
// value counts, since whoever can change one also has the secret.
func (d Def) isSigned(name string) bool {
	value, err := parseRef(name)
	if err != nil {
		return false
	}
	id, _ := parseField(d.ID) // New reports a malformed ID or Content
	segments, _ := parseContent(d.Content, id)
	return d.Algorithm.IsBearer() || value.location == inOption || slices.ContainsFunc(segments, func(s segment) bool {
		return s.name == "body" && value.isInBody() || s.name == "url" && value.location == inQuery ||
			len(s.field.listRefs()) == 1 && s.field.listRefs()[0] == value
	})
}
