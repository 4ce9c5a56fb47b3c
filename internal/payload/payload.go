// Package payload packs an event's request into the one value that stores keep.
//
// The format is a version byte; the signed time, method, query, secret ID and
// trace, each as a varint length and bytes; a varint count of header name and
// value pairs in the same form; the body as one S2 block; and a big-endian
// CRC-32C of all that, so that a damaged event is never delivered as an intact one.
package payload

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"net/http"
	"slices"
	"sync"

	"github.com/klauspost/compress/s2"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/inbox/driver"
)

const version = 1

// pathHeader carries Event.Path among the headers. No request can have a header of that name.
const pathHeader = ":path"

// Buffers up to this size are reused.
const maxPooledBytes = 256 << 10

var (
	bufferPool = sync.Pool{New: func() any { return new([]byte) }}
	castagnoli = crc32.MakeTable(crc32.Castagnoli)

	versionChecksum = crc32.Checksum([]byte{version}, castagnoli)
)

// Pack returns e as it is stored. The parameter trace identifies the span that received it, if any.
func Pack(e hookwell.Event, trace string) driver.Event {
	buf := bufferPool.Get().(*[]byte)
	b := append((*buf)[:0], version)
	var signed []byte
	if !e.Time.IsZero() {
		// It fails only for a zone that is not whole minutes, and UTC is.
		signed, _ = e.Time.UTC().AppendBinary(make([]byte, 0, 16))
	}
	b = appendText(b, string(signed), e.Method, e.Query, e.SecretID, trace)
	pairs := 0
	for _, values := range e.Header {
		pairs += len(values)
	}
	if e.Path == "" {
		b = binary.AppendUvarint(b, uint64(pairs))
	} else {
		b = appendText(binary.AppendUvarint(b, uint64(pairs+1)), pathHeader, e.Path)
	}
	for name, values := range e.Header {
		for _, value := range values {
			b = appendText(b, name, value)
		}
	}
	b = slices.Grow(b, s2.MaxEncodedLen(len(e.Body))+crc32.Size)
	b = b[:len(b)+len(s2.Encode(b[len(b):cap(b)], e.Body))]
	b = binary.BigEndian.AppendUint32(b, crc32.Checksum(b, castagnoli))
	if cap(b) <= maxPooledBytes {
		*buf, b = b, slices.Clone(b)
	}
	bufferPool.Put(buf)
	return driver.Event{
		Source:     e.Source,
		Type:       e.Type,
		ProviderID: e.ID,
		Payload:    b,
	}
}

func appendText(b []byte, texts ...string) []byte {
	for _, s := range texts {
		b = append(binary.AppendUvarint(b, uint64(len(s))), s...)
	}
	return b
}

// ErrDamaged means that the stored bytes are not a payload.
var ErrDamaged = errors.New("the stored event is damaged: restore it from a backup")

// ErrNewerFormat means that a newer version stored the payload.
var ErrNewerFormat = errors.New("the event was stored in a newer payload format: upgrade Hookwell")

// Unpack is the inverse of Pack.
func Unpack(stored driver.Event) (e hookwell.Event, trace string, err error) {
	e = hookwell.Event{Source: stored.Source, Type: stored.Type, ID: stored.ProviderID, Header: http.Header{}}
	p, end := stored.Payload, len(stored.Payload)-crc32.Size
	if IsErased(p) {
		return e, "", ErrErased
	}
	if end < 1 {
		return e, "", ErrDamaged
	}
	// If the checksum is valid for this version, then another version byte is damage.
	intact := binary.BigEndian.Uint32(p[end:]) == crc32.Update(versionChecksum, castagnoli, p[1:end])
	if !intact && p[0] > version {
		return e, "", fmt.Errorf("%w (format %d, supported %d)", ErrNewerFormat, p[0], version)
	}
	if !intact || p[0] != version {
		return e, "", ErrDamaged
	}
	r := reader{rest: p[1:end]}
	if signed := r.readText(); signed != "" && e.Time.UnmarshalBinary([]byte(signed)) != nil {
		return e, "", ErrDamaged
	}
	e.Method, e.Query, e.SecretID, trace = r.readText(), r.readText(), r.readText(), r.readText()
	for range r.readCount() {
		if name, value := r.readText(), r.readText(); name == pathHeader {
			e.Path = value
		} else {
			e.Header[name] = append(e.Header[name], value)
		}
	}
	// After a short read nothing is left, which is no S2 block.
	if e.Body, err = s2.Decode([]byte{}, r.rest); err != nil {
		return e, "", fmt.Errorf("%w (%w)", ErrDamaged, err)
	}
	return e, trace, nil
}

// GetBodySize returns the size of the body that Unpack would decode, or zero if it would fail.
func GetBodySize(p []byte) int {
	if len(p) == 0 || p[0] != version {
		return 0
	}
	const fieldsBeforeHeaders = 5
	r := reader{rest: p[1:]}
	r.skipTexts(fieldsBeforeHeaders)
	r.skipTexts(2 * r.readCount())
	size, _ := s2.DecodedLen(r.rest) // Unpack reports the error.
	return size
}

func (r *reader) skipTexts(count int) {
	for range count {
		size := r.readCount()
		r.rest = r.rest[size:]
	}
}

type reader struct{ rest []byte }

// readCount reads a number that cannot exceed the bytes that follow it.
func (r *reader) readCount() int {
	n, size := binary.Uvarint(r.rest)
	if size <= 0 || n > uint64(len(r.rest)-size) {
		r.rest = nil
		return 0
	}
	r.rest = r.rest[size:]
	return int(n)
}

func (r *reader) readText() string {
	n := r.readCount()
	s := string(r.rest[:n])
	r.rest = r.rest[n:]
	return s
}
