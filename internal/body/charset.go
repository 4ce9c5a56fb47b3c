package body

import (
	"fmt"
	"maps"
	"net/url"
	"slices"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// newDecoder returns a converter from charset to UTF-8. It leaves invalid UTF-8
// unchanged, since a replacement character would make different IDs equal.
func newDecoder(charset string) transform.Transformer {
	declared, err := htmlindex.Get(charset)
	switch {
	case charset == "" || declared == unicode.UTF8:
		return transform.Nop
	case err != nil || declared == encoding.Replacement:
		return encoding.UTF8Validator // ASCII and UTF-8 stay readable under an unsupported charset
	}
	return declared.NewDecoder()
}

func newCharsetError(charset string) error {
	return fmt.Errorf("cannot convert the body from charset %.32q: send it as UTF-8", charset)
}

// convertText converts data to UTF-8 and removes its byte order mark, which overrides charset.
func convertText(data []byte, charset string) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(newDecoder(charset)), data)
	if err != nil {
		return nil, newCharsetError(charset)
	}
	return text, nil
}

// convertForm converts the names and values of form to UTF-8.
func convertForm(form url.Values, charset string) (url.Values, error) {
	decoder := newDecoder(charset)
	if decoder == transform.Nop {
		return form, nil
	}
	converted := make(url.Values, len(form))
	for _, name := range slices.Sorted(maps.Keys(form)) {
		texts := append([]string{name}, form[name]...)
		for i := range texts {
			var err error
			if texts[i], _, err = transform.String(decoder, texts[i]); err != nil {
				return nil, newCharsetError(charset)
			}
		}
		converted[texts[0]] = append(converted[texts[0]], texts[1:]...)
	}
	return converted, nil
}
