package export

import (
	"encoding/json"
	"errors"
	"unicode/utf8"
)

// text is any bytes: a JSON string if they are UTF-8, and otherwise {"base64": "..."}.
type text string

type binaryText struct {
	Base64 []byte `json:"base64"`
}

// toJSONValue returns the value that represents t in JSON.
func (t text) toJSONValue() any {
	if utf8.ValidString(string(t)) {
		return string(t)
	}
	return binaryText{[]byte(t)}
}

// decodeText is the inverse of toJSONValue, for a value that package json has decoded.
func decodeText(value any) (t text, err error) {
	if s, ok := value.(string); ok {
		return text(s), nil
	}
	data, _ := json.Marshal(value) // A decoded value always encodes.
	err = t.UnmarshalJSON(data)
	return t, err
}

func (t text) MarshalJSON() ([]byte, error) { return json.Marshal(t.toJSONValue()) }

func (t *text) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return json.Unmarshal(data, (*string)(t))
	}
	var binary binaryText
	if err := json.Unmarshal(data, &binary); err != nil || binary.Base64 == nil {
		return errors.New(`text must be a string, or {"base64": "..."}`)
	}
	*t = text(binary.Base64)
	return nil
}
