package scheme

import (
	"bytes"
	"encoding/json"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/go-hookwell/hookwell/internal/body"
)

// FormatLiteral returns a JSON string's value, or a number or boolean as it was
// written. Anything else is empty. Different values never give the same text.
func FormatLiteral(v gjson.Result) string {
	switch v.Type {
	case gjson.Number, gjson.True, gjson.False:
		return v.Raw
	case gjson.String:
		if !strings.Contains(v.Raw, `\`) {
			return v.Str
		}
		// Decoding replaces every lone surrogate with U+FFFD.
		var s string
		if json.Unmarshal([]byte(v.Raw), &s) != nil || strings.ContainsRune(s, utf8.RuneError) {
			return strings.Trim(v.Raw, `"`)
		}
		return s
	}
	return ""
}

// ValidJSON is [body.ValidJSON].
func ValidJSON(data []byte) bool { return body.ValidJSON(data) }

// SignedPayload returns the JSON inside a body of the form {"signedPayload":"<JWS>"}, unverified.
func SignedPayload(data []byte) ([]byte, bool) {
	if !bytes.Contains(data[:min(len(data), 64)], []byte(`"signedPayload"`)) {
		return nil, false
	}
	var envelope map[string]string
	if json.Unmarshal(data, &envelope) != nil || len(envelope) != 1 {
		return nil, false
	}
	parts := strings.SplitN(envelope["signedPayload"], ".", 4)
	if len(parts) != 3 {
		return nil, false
	}
	payload, err := Base64URL.Decode(nil, parts[1])
	return payload, err == nil && json.Valid(payload)
}

// LookupUnique returns the value at a dotted path, and whether the path is
// unambiguous. It is ambiguous if one of its keys is duplicated or occurs in another letter
// case: parsers disagree on those, so an application could read an unsigned copy.
func LookupUnique(value gjson.Result, path string) (_ gjson.Result, ok bool) {
	ok = true
	for name := range strings.SplitSeq(path, ".") {
		var found gjson.Result
		value.ForEach(func(key, member gjson.Result) bool {
			if strings.EqualFold(key.Str, name) {
				ok, found = ok && key.Str == name && !found.Exists(), member
			}
			return ok
		})
		value = found
	}
	return value, ok
}
