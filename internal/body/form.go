package body

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/url"
	"strings"
)

// maxParts equals the number of parameters that [url.ParseQuery] accepts.
const maxParts = 10_000

// File describes a file part of a multipart form. Its content is only in the raw body.
type File struct {
	Filename    string `json:"filename"`
	ContentType string `json:"content_type"`
	Size        int64  `json:"size"`
}

// ParseForm parses a URL-encoded form. Unlike [url.ParseQuery], it accepts a semicolon as data.
func ParseForm(text string) (url.Values, error) {
	form, err := url.ParseQuery(strings.ReplaceAll(text, ";", "%3B"))
	if _, isEscape := errors.AsType[url.EscapeError](err); isEscape {
		// The library's message quotes the body.
		err = errors.New("a % is not followed by two hexadecimal digits")
	}
	if err != nil {
		return nil, fmt.Errorf("the body is not a well-formed form (content type %s): %w", FormType, err)
	}
	return form, nil
}

func parseMultipart(data []byte, boundary, charset string) (url.Values, map[string][]File, error) {
	const malformed = "the body is not a well-formed form (content type multipart/form-data): "
	if boundary == "" {
		return nil, nil, errors.New(malformed + "Content-Type has no boundary parameter")
	}
	// The library's messages quote the body.
	errSyntax := errors.New(malformed + "a part is malformed, or the closing boundary is missing")
	form, files := url.Values{}, map[string][]File{}
	reader := multipart.NewReader(bytes.NewReader(data), boundary)
	for range maxParts + 1 {
		part, err := reader.NextPart()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF means a truncated body
			return form, files, nil
		}
		if err != nil {
			return nil, nil, errSyntax
		}
		name, contentType := part.FormName(), part.Header.Get("Content-Type")
		if filename := part.FileName(); filename != "" {
			size, err := io.Copy(io.Discard, part)
			if err != nil {
				return nil, nil, errSyntax
			}
			files[name] = append(files[name], File{filename, contentType, size})
			continue
		}
		value, err := io.ReadAll(part)
		if err != nil {
			return nil, nil, errSyntax
		}
		_, parameters, _ := mime.ParseMediaType(contentType)
		if value, err = convertText(value, cmp.Or(parameters["charset"], charset)); err != nil {
			return nil, nil, err
		}
		form.Add(name, string(value))
	}
	return nil, nil, fmt.Errorf(malformed+"it has more than %d parts", maxParts)
}

func (c *Content) marshalForm() ([]byte, error) {
	if payload := []byte(c.Form.Get(PayloadField)); ValidJSON(payload) {
		return payload, nil
	} else if len(c.Form) == 1 && c.Form.Has(PayloadField) {
		return nil, fmt.Errorf("the form's payload field is not JSON (content type %s)", c.mediaType)
	}
	lists := make(map[string][]any, len(c.Form)+len(c.Files))
	for name, values := range c.Form {
		for _, value := range values {
			lists[name] = append(lists[name], value)
		}
	}
	for name, files := range c.Files {
		for _, file := range files {
			lists[name] = append(lists[name], file)
		}
	}
	object := make(map[string]any, len(lists))
	for name, list := range lists {
		if object[name] = list; len(list) == 1 {
			object[name] = list[0]
		}
	}
	return json.Marshal(object)
}
