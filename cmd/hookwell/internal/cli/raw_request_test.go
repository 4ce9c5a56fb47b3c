package cli

import (
	"bytes"
	"fmt"
	"testing"
)

func FuzzParseRequest(f *testing.F) {
	f.Add([]byte("POST /a?b HTTP/1.1\r\nContent-Length: 2\r\n\r\n{}\n"))
	f.Add([]byte("\ufeffGET /\nTransfer-Encoding: chunked\n\n1\r\na\r\n0\r\n\r\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if p, err := parseRequest(data); err == nil && (len(p.candidateBodies) == 0 || p.request.URL == nil) {
			t.Fatalf("an incomplete request: %+v", p)
		}
		// Any bytes are preserved as a body, with or without Content-Length.
		for _, head := range []string{fmt.Sprintf("POST / HTTP/1.1\r\nContent-Length: %d\r\n\r\n", len(data)), "POST /\n\n"} {
			if p, err := parseRequest(append([]byte(head), data...)); err != nil || !bytes.Equal(p.candidateBodies[0], data) {
				t.Fatalf("got %+v, %v", p, err)
			}
		}
	})
}
