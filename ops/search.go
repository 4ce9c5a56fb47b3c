package ops

import (
	"bytes"
	"encoding/json/jsontext"
	"strings"

	"github.com/go-hookwell/hookwell"
)

// containsText reports whether text occurs in e's body as it was received, or in its decoded fields.
func containsText(e hookwell.Event, text string) bool {
	if bytes.Contains(e.Body, []byte(text)) {
		return true
	}
	fields, err := e.JSON()
	if err != nil {
		return false
	}
	if bytes.Contains(fields, []byte(text)) {
		return true
	}
	// Only a string with an escape sequence can still match.
	if !bytes.ContainsRune(fields, '\\') {
		return false
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(fields), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			return false
		}
		if token.Kind() == '"' && strings.Contains(token.String(), text) {
			return true
		}
	}
}
