package scheme

import (
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// GetSourceScheme returns the scheme of a *hookwell.Source. Package hookwell sets it,
// so that package forward can read a definition that is not part of the public API.
var GetSourceScheme func(source any) *Verifier

var headerFieldPattern = regexp.MustCompile(`\bheaders?\.((?:[\w-]|\{n\})+)`)

// findHeaderNames returns the header names in fields, in the letter case used there.
func findHeaderNames(fields ...string) (names []string) {
	for _, match := range headerFieldPattern.FindAllStringSubmatch(strings.Join(fields, " "), -1) {
		prefix, suffix, numbered := strings.Cut(match[1], "{n}")
		if !numbered {
			names = append(names, prefix)
			continue
		}
		for n := 1; n <= 100; n++ {
			names = append(names, prefix+strconv.Itoa(n)+suffix)
		}
	}
	return names
}

// ListHeaderNames returns the header names that the definition and the source's
// settings mention, in the letter case used there.
func (v *Verifier) ListHeaderNames() []string {
	d := &v.Def
	fields := slices.Concat([]string{d.Signature, d.Time, d.Content, d.ID, d.Type, v.EventID, v.EventType}, d.Identity, d.Discriminator)
	return slices.Concat(slices.Sorted(maps.Keys(d.Sample.Header)), slices.Sorted(maps.Keys(d.RequiredHeaders)), findHeaderNames(fields...))
}

// ListSignatureHeaders returns the canonical names of the headers that contain the signature or its timestamp.
func (d Def) ListSignatureHeaders() []string {
	names := findHeaderNames(d.Signature, d.Time)
	for i, name := range names {
		names[i] = http.CanonicalHeaderKey(name)
	}
	return names
}

// RemoveQuerySignature returns query without the parameters that contain the signature.
func (v *Verifier) RemoveQuerySignature(query string) string {
	for _, f := range v.signatureRefs {
		if f.location == inQuery {
			query = removeParam(query, f.name)
		}
	}
	return query
}
