package scheme

import (
	"encoding/base64"
	"encoding/hex"
	"strconv"
	"strings"
	"time"
)

// Encoding is a binary-to-text encoding.
type Encoding string

// The encodings. Base64 is written with padding and Base64URL without; both are read either way.
const (
	Hex       Encoding = "hex"
	Base64    Encoding = "base64"
	Base64URL Encoding = "base64url"
	Text      Encoding = "text"
)

// Encode returns b as text.
func (e Encoding) Encode(b []byte) string {
	switch e {
	case Hex:
		return hex.EncodeToString(b)
	case Base64:
		return base64.StdEncoding.EncodeToString(b)
	case Base64URL:
		return base64.RawURLEncoding.EncodeToString(b)
	}
	return string(b)
}

// Decode appends the decoded text to dst.
func (e Encoding) Decode(dst []byte, text string) ([]byte, error) {
	switch e {
	case Hex:
		return hex.AppendDecode(dst, []byte(text))
	case Base64:
		return base64.RawStdEncoding.AppendDecode(dst, []byte(strings.TrimRight(text, "=")))
	case Base64URL:
		return base64.RawURLEncoding.AppendDecode(dst, []byte(strings.TrimRight(text, "=")))
	}
	return append(dst, text...), nil
}

// TimeUnit is a timestamp format.
type TimeUnit string

// The time units. SecondsOrMillis is read by magnitude and written as seconds.
const (
	Seconds         TimeUnit = "seconds"
	Millis          TimeUnit = "milliseconds"
	RFC3339         TimeUnit = "rfc3339"
	SecondsOrMillis TimeUnit = "seconds-or-milliseconds"
)

// Parse parses a timestamp. A numeric one may contain only digits.
func (u TimeUnit) Parse(text string) (time.Time, bool) {
	if u == RFC3339 {
		t, err := time.Parse(time.RFC3339Nano, text)
		return t, err == nil && !t.IsZero()
	}
	n, err := strconv.ParseUint(text, 10, 48)
	if err != nil {
		return time.Time{}, false
	}
	const year5138 = 100_000_000_000
	if u == Millis || u == SecondsOrMillis && n >= year5138 {
		return time.UnixMilli(int64(n)), true
	}
	return time.Unix(int64(n), 0), n < year5138
}

// Format formats t as a timestamp.
func (u TimeUnit) Format(t time.Time) string {
	switch u {
	case RFC3339:
		return t.UTC().Format(time.RFC3339Nano)
	case Millis:
		return strconv.FormatInt(t.UnixMilli(), 10)
	}
	return strconv.FormatInt(t.Unix(), 10)
}
