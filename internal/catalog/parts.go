package catalog

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

// newSinglePart returns one part, which is valid if the signature matches any of messages.
func newSinglePart(messages ...[]byte) []scheme.Part { return []scheme.Part{{Messages: messages}} }

func newMalformedError(detail string) error {
	return scheme.NewFailure(scheme.SignatureMalformed, detail)
}

// parseExactForm returns a form that contains each of names once and no other field,
// because an application could read an unsigned field.
func parseExactForm(r *scheme.Request, names ...string) (url.Values, error) {
	form, err := r.Form()
	if err == nil && (len(form) != len(names) || slices.ContainsFunc(names, func(name string) bool { return len(form[name]) != 1 })) {
		err = newMalformedError("the form must have " + strings.Join(names, " and ") + ", once each, and no other field")
	}
	return form, err
}

// setForm replaces the body of a request being signed with form.
func setForm(r *scheme.Request, form url.Values) {
	r.Header.Set("Content-Type", scheme.FormType)
	r.SetBody([]byte(form.Encode()))
}

// concatSortedFields concatenates the names and values of form, sorted by name and then by value. Duplicate pairs are omitted.
func concatSortedFields(form url.Values) []byte {
	var text []byte
	for _, name := range slices.Sorted(maps.Keys(form)) {
		for _, value := range slices.Compact(slices.Sorted(slices.Values(form[name]))) {
			text = append(append(text, name...), value...)
		}
	}
	return text
}

// listElements returns the elements of a JSON array, or an error if there are more than limit.
func listElements(list gjson.Result, limit int) (all []gjson.Result, err error) {
	if list.IsArray() {
		list.ForEach(func(_, element gjson.Result) bool {
			all = append(all, element)
			return len(all) <= limit
		})
	}
	if len(all) > limit {
		return nil, scheme.NewFailure(scheme.TooManySignatures, fmt.Sprintf("the limit is %d items in a request", limit))
	}
	return all, nil
}

// The characters that JavaScript's encodeURIComponent and encodeURI do not escape, besides letters and digits.
const (
	unescapedInComponent = "-_.!~*'()"
	unescapedInURI       = unescapedInComponent + ";/?:@&=+$,#"
)

// percentEncode percent-encodes every byte except letters, digits and those in unescaped.
func percentEncode(text, unescaped string) string {
	var out []byte
	for _, c := range []byte(text) {
		if 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || strings.IndexByte(unescaped, c) >= 0 {
			out = append(out, c)
		} else {
			out = fmt.Appendf(out, "%%%02X", c)
		}
	}
	return string(out)
}

// lookupUniqueText returns the text at path, or an empty string if it is absent. ok is
// false if path is ambiguous, or if its value is an object or an array.
func lookupUniqueText(value gjson.Result, path string) (text string, ok bool) {
	if value, ok = scheme.LookupUnique(value, path); value.Type == gjson.String {
		return value.Str, ok
	}
	return scheme.FormatLiteral(value), ok && value.Type != gjson.JSON
}

// removeDuplicates removes duplicates and preserves order.
func removeDuplicates(texts ...string) (unique []string) {
	for _, text := range texts {
		if !slices.Contains(unique, text) {
			unique = append(unique, text)
		}
	}
	return unique
}

// listBodyMethods returns the Methods of a provider whose users choose the HTTP method.
func listBodyMethods() []string { return []string{http.MethodPost, http.MethodPut, http.MethodPatch} }
