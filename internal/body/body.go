// Package body decodes a request's body into fields. It follows what the request
// declares: Content-Encoding, a form or multipart form, and charset. JSON is read
// under any media type, and a byte order mark is skipped.
package body

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// FormType is the media type of a URL-encoded form.
const FormType = "application/x-www-form-urlencoded"

// PayloadField is the form field in which senders such as GitHub and Slack put their JSON.
const PayloadField = "payload"

// ErrNoFields matches the error for a body that declares no format with fields,
// such as XML or plain text. Any other error means that a declared format is malformed.
var ErrNoFields = errors.New("the body is not JSON")

// Request is the input of [Decode].
type Request struct {
	Method, Query string
	Header        http.Header
	Body          []byte
	// Limit is the maximum size of the body after decompression, in bytes.
	Limit int64
}

// Content is a decoded body.
type Content struct {
	// Text is the decompressed body. Unless it is a form, it is also converted to
	// UTF-8 and has no byte order mark.
	Text []byte
	// Form contains the text fields of a form, or the query of a GET. It is nil for other formats.
	Form url.Values
	// Files contains the file parts of a multipart form, by field name.
	Files map[string][]File

	mediaType string
	err       error
}

// IsPlainJSON reports whether data starts like a JSON object or array and is valid
// UTF-8. No header changes how such a body is decoded.
func IsPlainJSON(data []byte) bool { return startsUTF8JSON(data) && utf8.Valid(data) }

// NeedsDecoding reports whether [Decode] could return a Text other than data, or a Form.
// It does not scan JSON that is declared as UTF-8 or has no declared charset.
func NeedsDecoding(header http.Header, data []byte) bool {
	if !startsUTF8JSON(data) {
		return true
	}
	_, parameters, _ := strings.Cut(header.Get("Content-Type"), ";")
	return parameters != "" && !strings.EqualFold(strings.TrimSpace(parameters), "charset=utf-8") && !utf8.Valid(data)
}

// StartsJSON reports whether data starts like a JSON object or array. It keeps
// gjson, which skips ahead to the first brace, from reading other text.
func StartsJSON(data []byte) bool {
	data = bytes.TrimLeft(data, " \t\r\n")
	return len(data) > 0 && (data[0] == '{' || data[0] == '[')
}

// startsUTF8JSON excludes UTF-16LE, in which a zero byte follows the bracket.
func startsUTF8JSON(data []byte) bool {
	return StartsJSON(data) && (len(data) < 2 || data[1] != 0)
}

// ValidJSON is [json.Valid], made faster where data cannot exceed that function's
// nesting limit, which gjson's parser lacks.
func ValidJSON(data []byte) bool {
	const maxDepth = 10_000
	if len(data) <= maxDepth || bytes.Count(data, []byte("["))+bytes.Count(data, []byte("{")) <= maxDepth {
		return gjson.ValidBytes(data)
	}
	return json.Valid(data)
}

// Decode decodes r.Body. If that fails, the result has no fields and [Content.JSON] returns the cause.
func Decode(r Request) Content {
	contentType := r.Header.Get("Content-Type")
	c := Content{Text: r.Body, mediaType: ParseMediaType(contentType)}
	switch {
	case !NeedsDecoding(r.Header, r.Body):
		return c
	case len(r.Body) == 0:
		if r.Method == http.MethodGet && r.Query != "" {
			c.mediaType = FormType
			c.Form, c.err = ParseForm(r.Query)
		}
		return c
	}
	data, decompressErr := Decompress(r.Header, r.Body, r.Limit)
	if decompressErr == nil {
		c.Text = data
	} else if !utf8.Valid(r.Body) {
		return Content{mediaType: c.mediaType, err: decompressErr}
	}
	_, parameters, _ := mime.ParseMediaType(contentType)
	c.err = c.parse(parameters)
	// Text that has fields is read despite a wrong Content-Encoding, as after a proxy that decompresses.
	if decompressErr != nil && c.Form == nil && !ValidJSON(c.Text) {
		c.err = decompressErr
	}
	return c
}

// parse fills in the fields of c from c.Text and the parameters of Content-Type.
func (c *Content) parse(parameters map[string]string) (err error) {
	data := bytes.TrimPrefix(c.Text, []byte("\uFEFF"))
	// Clients such as curl declare any body as a form, JSON included.
	switch isJSON := StartsJSON(data) || ValidJSON(data); {
	case !isJSON && c.mediaType == "multipart/form-data":
		c.Form, c.Files, err = parseMultipart(data, parameters["boundary"], parameters["charset"])
	case !isJSON && c.mediaType == FormType && bytes.Contains(data, []byte("=")):
		if c.Form, err = ParseForm(string(data)); err == nil {
			c.Form, err = convertForm(c.Form, parameters["charset"])
		}
	case IsPlainJSON(data):
		c.Text = data
	default:
		c.Text, err = convertText(c.Text, parameters["charset"])
	}
	return err
}

// JSON returns the content as valid JSON: the text itself, the JSON in a form's
// payload field, or else a form's fields as an object in which a repeated field is an array.
func (c *Content) JSON() ([]byte, error) {
	switch {
	case c.err != nil:
		return nil, c.err
	case c.Form != nil:
		return c.marshalForm()
	case ValidJSON(c.Text):
		return c.Text, nil
	}
	mediaType := c.mediaType
	if _, _, err := mime.ParseMediaType(mediaType); err != nil {
		mediaType = "none"
	}
	declared := mediaType == "application/json" || strings.HasSuffix(mediaType, "+json") || strings.HasPrefix(mediaType, "multipart/")
	if declared && len(bytes.TrimSpace(c.Text)) > 0 {
		return nil, fmt.Errorf("the body is not JSON (content type %.100s)", mediaType)
	}
	return nil, fmt.Errorf("%w (content type %.100s)", ErrNoFields, mediaType)
}

// ParseMediaType returns the media type of a Content-Type value, in lower case.
func ParseMediaType(contentType string) string {
	mediaType, _, _ := strings.Cut(contentType, ";")
	return strings.ToLower(strings.TrimSpace(mediaType))
}
