package body_test

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"pgregory.net/rapid"

	"github.com/go-hookwell/hookwell/internal/body"
)

const (
	limit         = 1 << 10
	jsonType      = "application/json"
	multipartType = "multipart/form-data; boundary=b"
	document      = `{"id":"é"}`
)

func compress(coding, text string) string {
	var buffer bytes.Buffer
	var writer io.WriteCloser
	switch coding {
	case "gzip":
		writer = gzip.NewWriter(&buffer)
	case "deflate":
		writer = zlib.NewWriter(&buffer)
	default:
		writer, _ = zstd.NewWriter(&buffer)
	}
	_, _ = io.WriteString(writer, text)
	_ = writer.Close()
	return buffer.String()
}

func buildPart(parameters, content string) string {
	return "--b\r\nContent-Disposition: form-data; " + parameters + "\r\n\r\n" + content + "\r\n"
}

func decodeToJSON(contentType, contentEncoding, data string) (string, error) {
	header := http.Header{"Content-Type": {contentType}, "Content-Encoding": {contentEncoding}}
	content := body.Decode(body.Request{Method: http.MethodPost, Header: header, Body: []byte(data), Limit: limit})
	decoded, err := content.JSON()
	return string(decoded), err
}

func TestDecodesDeclaredFormats(t *testing.T) {
	atLimit := `"` + strings.Repeat("x", limit-2) + `"`
	for name, c := range map[string]struct{ contentType, contentEncoding, data, expected string }{
		"gzip":                      {jsonType, "GZIP", compress("gzip", document), document},
		"deflate":                   {jsonType, "deflate", compress("deflate", document), document},
		"zstd":                      {jsonType, "zstd", compress("zstd", document), document},
		"two codings":               {jsonType, "deflate, identity, gzip", compress("gzip", compress("deflate", document)), document},
		"size equal to the limit":   {jsonType, "gzip", compress("gzip", atLimit), atLimit},
		"decompressed by a proxy":   {jsonType, "gzip", document, document},
		"charset in place of gzip":  {body.FormType, "UTF-8", "id=%C3%A9", document},
		"BOM":                       {jsonType, "", "\uFEFF" + document, document},
		"BOM inside gzip":           {"text/plain", "gzip", compress("gzip", "\uFEFF"+document), document},
		"BOM overrides charset":     {jsonType + "; charset=iso-8859-1", "", "\uFEFF" + document, document},
		"UTF-16 with a BOM":         {jsonType, "", "\xff\xfe[\x001\x00]\x00", "[1]"},
		"UTF-16LE":                  {jsonType + "; charset=UTF-16LE", "", "[\x001\x00]\x00", "[1]"},
		"UTF-16BE":                  {jsonType + "; charset=UTF-16BE", "", "\x00[\x001\x00]", "[1]"},
		"Latin-1 JSON":              {jsonType + `; charset="ISO-8859-1"`, "", "{\"id\":\"\xe9\"}", document},
		"UTF-8 declared as Latin-1": {jsonType + "; charset=iso-8859-1", "", document, document},
		"JSON declared multipart":   {multipartType, "", document, document},
		"semicolon":                 {body.FormType, "", "txn=t2&status=paid&name=a;b", `{"name":"a;b","status":"paid","txn":"t2"}`},
		"form after a BOM":          {body.FormType, "", "\uFEFFid=%C3%A9", document},
		"compressed form":           {body.FormType, "gzip", compress("gzip", "payload="+url.QueryEscape(document)), document},
		"Latin-1 form":              {body.FormType + "; charset=windows-1252", "", "id=%E9", document},
		"Shift JIS form":            {body.FormType + "; charset=Shift_JIS", "", "%82%A0=%82%A2", `{"あ":"い"}`},
		"unsupported charset":       {body.FormType + "; charset=iso-2022-kr", "", "id=%C3%A9", document},
		"multipart payload":         {multipartType, "", buildPart(`name="payload"`, document) + "--b--", document},
		"charset of a part":         {multipartType, "", buildPart("name=id\r\nContent-Type: text/plain; charset=latin1", "\xe9") + "--b--", document},
		"multipart with a file": {
			multipartType, "",
			buildPart("name=to", "a") + buildPart("name=to", "b") + buildPart("name=file; filename=a.pdf\r\nContent-Type: application/pdf", "\x00\xff") + "--b--",
			`{"file":{"filename":"a.pdf","content_type":"application/pdf","size":2},"to":["a","b"]}`,
		},
	} {
		if actual, err := decodeToJSON(c.contentType, c.contentEncoding, c.data); err != nil || actual != c.expected {
			t.Errorf("%s: got %q, %v; expected %q", name, actual, err, c.expected)
		}
	}
}

func TestMalformedBodyReportsCause(t *testing.T) {
	compressed := compress("gzip", document)
	for name, c := range map[string]struct{ contentType, contentEncoding, data, cause string }{
		"truncated gzip":      {jsonType, "gzip", compressed[:len(compressed)-4], "gzip"},
		"not gzip":            {"text/plain", "gzip", "some plain text", "gzip"},
		"undeclared gzip":     {jsonType, "", compressed, "not JSON"},
		"gzip past the limit": {jsonType, "gzip", compress("gzip", strings.Repeat(" ", limit)+"1"), "1024 bytes"},
		"zstd past the limit": {jsonType, "zstd", compress("zstd", strings.Repeat(" ", 1<<20)), "1024 bytes"},
		"unsupported coding":  {jsonType, "br", "\x8b\xff", `"br"`},
		"three codings":       {jsonType, "gzip,gzip,gzip", compressed, "more than 2"},
		"truncated JSON":      {"application/cloudevents+json", "", `{"id":`, "not JSON"},
		"invalid escape":      {body.FormType, "", "id=%zz", "hexadecimal"},
		"unknown charset":     {body.FormType + "; charset=nope", "", "id=%E9", `"nope"`},
		"no boundary":         {"multipart/form-data", "", "--b--", "boundary parameter"},
		"truncated multipart": {multipartType, "", buildPart("name=id", "1"), "closing boundary"},
		"too many parts":      {multipartType, "", strings.Repeat(buildPart("name=id", "1"), 10_001) + "--b--", "10000 parts"},
	} {
		_, err := decodeToJSON(c.contentType, c.contentEncoding, c.data)
		if err == nil || errors.Is(err, body.ErrNoFields) || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%s: got %v, expected an error that contains %s", name, err, c.cause)
		}
	}
}

func TestUndeclaredFormatHasNoFields(t *testing.T) {
	for _, c := range [][3]string{{"text/xml", "", "<a/>"}, {"text/xml", "gzip", compress("gzip", "<a/>")}, {jsonType, "", ""}, {body.FormType, "", "text"}} {
		if _, err := decodeToJSON(c[0], c[1], c[2]); !errors.Is(err, body.ErrNoFields) {
			t.Errorf("%q: got %v, expected ErrNoFields", c, err)
		}
	}
}

func TestResultIsValidJSONOrError(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		fragments := rapid.SampledFrom([]string{"{", "}", `"a"`, ":", "1", "=", "&", ";", "%E9", "\xff", "\x00", "\uFEFF", "payload=", "--b--", buildPart("name=a", "1")})
		data := strings.Join(rapid.SliceOfN(fragments, 0, 6).Draw(t, "fragments"), "")
		contentType := rapid.SampledFrom([]string{"", jsonType, body.FormType, multipartType}).Draw(t, "mediaType") +
			rapid.SampledFrom([]string{"", "; charset=latin1", "; charset=utf-16", "; charset=nope"}).Draw(t, "charset")
		plain, plainErr := decodeToJSON(contentType, "", data)
		if plainErr == nil && !body.ValidJSON([]byte(plain)) {
			t.Fatalf("got invalid JSON %q", plain)
		}
		if actual, err := decodeToJSON(contentType, "gzip", compress("gzip", data)); actual != plain || (err == nil) != (plainErr == nil) {
			t.Fatalf("with gzip got %q, %v; expected %q, %v", actual, err, plain, plainErr)
		}
	})
}
