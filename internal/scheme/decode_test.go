package scheme_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

func compress(data []byte, level int) []byte {
	var buffer bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&buffer, level)
	_, _ = writer.Write(data)
	_ = writer.Close()
	return buffer.Bytes()
}

func TestSignsDecodedBody(t *testing.T) {
	const maxBody = 200
	verifier, err := scheme.New(
		scheme.Def{Signature: "header.X-Signature", SignsDecodedBody: true, ID: "body.id", MaxBody: maxBody},
		scheme.Config{Secrets: []string{"a secret made for this test"}, Now: time.Now})
	if err != nil {
		t.Fatal(err)
	}
	sign := func(header http.Header, data []byte) *http.Request {
		request, err := verifier.Sign(scheme.Message{Header: header, Body: data}, time.Now(), "", "http://localhost/")
		if err != nil {
			t.Fatal(err)
		}
		return request
	}
	plain, gzipHeader := []byte(`{"id":"a"}`), http.Header{"Content-Encoding": {"gzip"}}
	compressed := compress(plain, gzip.BestSpeed)
	forward := sign(gzipHeader, compressed)
	if sent, _ := io.ReadAll(forward.Body); !bytes.Equal(sent, compressed) || forward.Header.Get("X-Signature") != sign(nil, plain).Header.Get("X-Signature") {
		t.Error("a forward must keep the compressed bytes and sign the decompressed ones")
	}
	for name, data := range map[string][]byte{"compressed": compressed, "compressed again": compress(plain, gzip.NoCompression), "decompressed by a proxy": plain} {
		var result scheme.Result
		if err := verifier.Verify(forward, data, false, &result); err != nil || result.ID != "a" {
			t.Errorf("%s: got ID %q, %v", name, result.ID, err)
		}
		if keyed := verifier.Decode(scheme.Message{Header: gzipHeader, Body: data}).Body; !bytes.Equal(keyed, plain) {
			t.Errorf("%s: keys are computed from %q", name, keyed)
		}
	}
	for expected, data := range map[string]string{scheme.SignatureMismatch: `{"id":"b"}`, scheme.BodyTooLarge: strings.Repeat(" ", maxBody+1)} {
		err := verifier.Verify(forward, compress([]byte(data), gzip.BestSpeed), false, new(scheme.Result))
		if err == nil || scheme.AsFailure(err).Reason != expected {
			t.Errorf("got %v, expected %s", err, expected)
		}
	}
}
