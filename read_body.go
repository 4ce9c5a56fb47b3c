package hookwell

import (
	"errors"
	"io"
	"net/http"
	"time"
)

// readBody returns the body, and the upload to release once it is verified.
func (s *Source) readBody(w http.ResponseWriter, r *http.Request, b *Budget) (body []byte, u *upload, _ *Refusal) {
	if r.Body == nil {
		return nil, nil, nil
	}
	// One extra byte lets Read return either EOF or data past the expected length.
	limit := min(s.maxBody, 1<<62) + 1
	expected := limit
	if r.ContentLength > 0 {
		expected = r.ContentLength + 1
	}
	body = make([]byte, 0, min(expected, initialBufferSize))
	for {
		if len(body) == cap(body) {
			if int64(len(body)) >= expected {
				expected = limit
			}
			size := min(expected, 2*int64(cap(body)))
			if size == expected-1 {
				size++
			}
			if size > exemptBytes+1 && u == nil {
				u = &upload{writer: w, startedAt: time.Now(), sharedWindow: getSharedWindow(r)}
			}
			if u != nil && !b.reserve(r.Context(), u, size-exemptBytes) {
				return nil, u, newRefusal(ReasonOverloaded, "the memory limit for unverified bodies is reached")
			}
			body = append(make([]byte, 0, size), body...)
		}
		n, err := r.Body.Read(body[len(body):cap(body)])
		if body = body[:len(body)+n]; u != nil {
			u.recordProgress()
		}
		if int64(len(body)) > s.maxBody {
			return nil, u, s.newTooLargeRefusal()
		}
		if err != nil {
			if u != nil {
				b.markBodyRead(u)
			}
			return body, u, classifyReadError(err, int64(len(body)) < r.ContentLength)
		}
	}
}

// getSharedWindow identifies the connection of r if one of its streams can exhaust
// the flow control window of the others, as with net/http's defaults. Otherwise it returns "".
func getSharedWindow(r *http.Request) string {
	if r.ProtoMajor != 2 {
		return ""
	}
	if server, _ := r.Context().Value(http.ServerContextKey).(*http.Server); server != nil && server.HTTP2 != nil {
		c := server.HTTP2
		if c.MaxConcurrentStreams > 0 && c.MaxReceiveBufferPerStream > 0 &&
			c.MaxReceiveBufferPerConnection/c.MaxConcurrentStreams >= c.MaxReceiveBufferPerStream {
			return ""
		}
	}
	return r.RemoteAddr
}

// classifyReadError returns the refusal for the error that ended a body, or nil if the body is complete.
func classifyReadError(err error, isTruncated bool) *Refusal {
	switch _, exceedsLimit := errors.AsType[*http.MaxBytesError](err); {
	case exceedsLimit:
		return newRefusal(ReasonBodyTooLarge, "the limit was set by earlier middleware")
	case errors.Is(err, http.ErrBodyReadAfterClose), errors.Is(err, io.EOF) && isTruncated:
		return newConsumedRefusal() // a connection that closes early returns io.ErrUnexpectedEOF instead
	case errors.Is(err, io.EOF):
		return nil
	}
	return newRefusal(ReasonBodyIncomplete, "the upload was interrupted or timed out")
}
