//go:build linux

package harness

import (
	"bufio"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"hash"
	"io"
	"net"
	"net/http"
	"time"
)

// Source is the name of the source that events are sent to, at Path.
const (
	Source = "payments"
	Path   = "/webhooks/" + Source
)

// Sender sends requests with a Stripe signature over one keep-alive connection. It avoids
// http.Client, to leave more CPU time to the receiver.
type Sender struct {
	// Timeout limits each request.
	Timeout time.Duration
	// Path is the request path. NewSender sets it to the constant Path.
	Path string

	addr   string
	mac    hash.Hash
	conn   net.Conn
	reader *bufio.Reader
	header []byte
}

// NewSender returns a sender for the receiver at addr.
func NewSender(addr, secret string) *Sender {
	return &Sender{Timeout: 30 * time.Second, Path: Path, addr: addr, mac: hmac.New(sha256.New, []byte(secret))}
}

// FormatHeader returns the request line and signed headers for body. The result is valid until the
// next call.
func (s *Sender) FormatHeader(body []byte) []byte {
	now := time.Now().Unix()
	s.mac.Reset()
	fmt.Fprintf(s.mac, "%d.", now)
	s.mac.Write(body)
	s.header = fmt.Appendf(s.header[:0], "POST %s HTTP/1.1\r\nHost: %s\r\nUser-Agent: hookload\r\nContent-Type: application/json\r\n"+
		"Stripe-Signature: t=%d,v1=%x\r\nContent-Length: %d\r\n\r\n", s.Path, s.addr, now, s.mac.Sum(nil), len(body))
	return s.header
}

// Post signs and sends body. It returns the response status, or an error if there was no response.
func (s *Sender) Post(body []byte) (status int, err error) { return s.Send(s.FormatHeader(body), body) }

// Send is Post for a request that is already serialized, in any number of parts.
func (s *Sender) Send(request ...[]byte) (status int, err error) {
	if s.conn == nil {
		if s.conn, err = net.DialTimeout("tcp", s.addr, s.Timeout); err != nil {
			return 0, err
		}
		s.reader = bufio.NewReader(s.conn)
	}
	reusable := false
	defer func() {
		if !reusable {
			s.Close()
		}
	}()
	if err := s.conn.SetDeadline(time.Now().Add(s.Timeout)); err != nil {
		return 0, err
	}
	// A receiver may respond and close the connection before it has read the whole request.
	_, writeErr := (*net.Buffers)(&request).WriteTo(s.conn)
	response, err := http.ReadResponse(s.reader, nil)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	reusable = writeErr == nil && err == nil && !response.Close
	return response.StatusCode, nil
}

// Close closes the connection. The next Post reconnects.
func (s *Sender) Close() {
	if s.conn != nil {
		s.conn.Close()
		s.conn = nil
	}
}
