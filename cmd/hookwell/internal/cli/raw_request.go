package cli

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/go-hookwell/hookwell"
)

// rawRequest is an HTTP request from a text file or a terminal. net/http would often
// reject such input or, without a Content-Length, read an empty body.
type rawRequest struct {
	request *http.Request
	// candidateBodies has one entry for each possible end of the body, the longest first.
	candidateBodies [][]byte
	// warning explains why the body may differ from the one that was sent.
	warning string
}

var (
	requestLine    = regexp.MustCompile(`^([A-Z]+)[ \t]+(\S+)(?:[ \t]+HTTP/[0-9.]+)?[ \t]*\r?$`)
	errRequestLine = errors.New(`the first line must be a request line, such as "POST /webhooks/payments HTTP/1.1", followed by the headers, an empty line and the body`)
)

const maxHeaderCount = 1000

// parseRequest parses data as a request. Its errors never quote data, because headers contain credentials.
func parseRequest(data []byte) (*rawRequest, error) {
	data, err := stripBOM(data)
	if err != nil {
		return nil, err
	}
	line, rest, _ := bytes.Cut(bytes.TrimLeft(data, " \t\r\n"), []byte("\n"))
	if len(line) == 0 {
		return nil, errors.New("the input is empty")
	}
	if bytes.Contains(bytes.TrimRight(line, "\r"), []byte("\r")) {
		return nil, errors.New("lines end in CR alone: save the file with LF or CRLF")
	}
	match := requestLine.FindSubmatch(line)
	if match == nil {
		return nil, errRequestLine
	}
	target, err := url.ParseRequestURI(string(match[2]))
	if err != nil {
		return nil, errRequestLine
	}
	var lines []string
	for len(lines) <= maxHeaderCount {
		if line, rest, _ = bytes.Cut(rest, []byte("\n")); len(bytes.TrimSpace(line)) == 0 {
			break
		}
		lines = append(lines, string(line))
	}
	header, err := parseHeaders(lines)
	if err != nil {
		return nil, fmt.Errorf("%w, and an empty line must precede the body", err)
	}
	p := &rawRequest{request: &http.Request{Method: string(match[1]), URL: target, Host: header.Get("Host"), Header: header}}
	return p, p.findBody(rest)
}

// stripBOM decodes a file that starts with a byte order mark, and returns other data unchanged.
func stripBOM(data []byte) ([]byte, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return data, err
}

func parseHeaders(lines []string) (http.Header, error) {
	if len(lines) > maxHeaderCount {
		return nil, fmt.Errorf("too many headers: the limit is %d", maxHeaderCount)
	}
	header := http.Header{}
	for i, line := range lines {
		name, value, ok := strings.Cut(strings.TrimSpace(line), ":")
		if !ok || !httpguts.ValidHeaderFieldName(name) {
			return nil, fmt.Errorf("header %d is malformed: expected \"Name: value\" on one line", i+1)
		}
		header.Add(name, strings.Trim(value, " \t"))
	}
	return header, nil
}

func (p *rawRequest) findBody(rest []byte) error {
	header := p.request.Header
	if strings.EqualFold(header.Get("Transfer-Encoding"), "chunked") {
		// Tools often keep the header after they decode the chunks.
		if body, err := io.ReadAll(httputil.NewChunkedReader(bufio.NewReader(bytes.NewReader(rest)))); err == nil {
			p.candidateBodies = [][]byte{body}
			return nil
		}
		p.warning = "Transfer-Encoding is chunked, but the body is not valid chunked encoding with CRLF line endings, so it was read undecoded."
	}
	if text := header.Get("Content-Length"); text != "" {
		length, err := strconv.ParseUint(text, 10, 63)
		if err != nil {
			return errors.New("Content-Length is not a number: correct it, or remove the header")
		}
		if length <= uint64(len(rest)) && len(bytes.TrimSpace(rest[length:])) == 0 {
			p.candidateBodies = [][]byte{rest[:length]}
			return nil
		}
		p.warning = fmt.Sprintf("Content-Length is %d but the body has %d bytes, so one of them changed after it was sent, as when an editor changes line endings or formats JSON.", length, len(rest))
	}
	// The body's length is unknown, and editors add trailing newlines or spaces.
	p.candidateBodies = [][]byte{rest}
	for range 3 {
		last, ok := bytes.CutSuffix(p.candidateBodies[len(p.candidateBodies)-1], []byte("\n"))
		if !ok {
			break
		}
		p.candidateBodies = append(p.candidateBodies, bytes.TrimSuffix(last, []byte("\r")))
	}
	if trimmed := bytes.TrimRight(rest, " \t\r\n"); len(trimmed) < len(p.candidateBodies[len(p.candidateBodies)-1]) {
		p.candidateBodies = append(p.candidateBodies, trimmed)
	}
	return nil
}

// verifySignedRequest verifies a request that was just signed, to extract its ID and type.
func verifySignedRequest(source *hookwell.Source, r *http.Request) (hookwell.Event, error) {
	var body []byte
	if r.GetBody != nil {
		reader, err := r.GetBody()
		if err == nil {
			body, err = io.ReadAll(reader)
		}
		if err != nil {
			return hookwell.Event{}, err
		}
	}
	return source.Verify(r, body)
}
