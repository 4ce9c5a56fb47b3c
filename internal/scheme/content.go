package scheme

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"regexp"
	"strconv"
	"strings"
)

// segment is one element of Def.Content: the body, a value or a literal.
type segment struct {
	name    string // "" for a literal
	literal string
	field   field
}

func parseContent(text string, id field) ([]segment, error) {
	var out []segment
	for text != "" {
		literal, rest, found := strings.Cut(text, "{")
		if literal != "" {
			out = append(out, segment{literal: literal})
		}
		if !found {
			break
		}
		var s segment
		if s.name, text, found = strings.Cut(rest, "}"); !found {
			return nil, fmt.Errorf("{%s has no closing brace", rest)
		}
		switch s.name {
		case "body", "ts", "url", "method", "crc32":
		case "id":
			if s.field = id; id == nil {
				return nil, errors.New("{id} needs the id to be named")
			}
		default:
			var err error
			if s.field, err = parseField(s.name); err != nil || s.field == nil {
				return nil, fmt.Errorf("{%s} is unknown: use {body}, {ts}, {id}, {url}, {method} or a field such as {header.X-Nonce}", s.name)
			}
		}
		out = append(out, s)
	}
	return out, nil
}

// signedText is the signed content, in three slices so that the body is not copied.
type signedText struct{ head, body, tail []byte }

func (t *signedText) joinBytes() []byte {
	if len(t.head)+len(t.tail) == 0 {
		return t.body
	}
	return append(append(t.head[:len(t.head):len(t.head)], t.body...), t.tail...)
}

func (t *signedText) writeTo(h hash.Hash) {
	if len(t.head) > 0 {
		h.Write(t.head)
	}
	h.Write(t.body)
	if len(t.tail) > 0 {
		h.Write(t.tail)
	}
}

// hashTexts returns the SHA-256 of the concatenated texts.
func hashTexts(texts ...signedText) (sum [sha256.Size]byte) {
	h := sha256.New()
	for i := range texts {
		texts[i].writeTo(h)
	}
	h.Sum(sum[:0])
	return sum
}

// timestampBeforeJSONPattern matches an ID that contains a timestamp and the start of a body. Without
// this check, a timestamp inside a captured body could be used to replay the rest of it as a new event.
var timestampBeforeJSONPattern = regexp.MustCompile(`(\d{10}|:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d))\D?[\[ ]*\{`)

func (t *signedText) renderContent(content []segment, r *Request) error {
	t.head, t.body, t.tail = t.head[:0], nil, t.tail[:0]
	out := &t.head
	for i := range content {
		switch s := &content[i]; s.name {
		case "":
			*out = append(*out, s.literal...)
		case "body":
			signed, err := r.getSignedBody()
			if err != nil {
				return err
			}
			if out == &t.tail {
				*out = append(*out, signed...)
			}
			t.body, out = signed, &t.tail
		case "ts":
			*out = append(*out, r.Timestamp...)
		case "url":
			*out = append(*out, r.URL()...)
		case "method":
			*out = append(*out, r.Method...)
		case "crc32":
			*out = strconv.AppendUint(*out, uint64(crc32.ChecksumIEEE(r.Body)), 10)
		default:
			v := s.field.getValue(r)
			if v == "" && !s.field[0].optional {
				return NewFailure(SignatureMissing, "signed "+s.field[0].alternatives[0].String()+" is missing or empty")
			}
			if strings.IndexByte(v, '{') >= 0 && timestampBeforeJSONPattern.MatchString(v) {
				return NewFailure(SignatureMalformed, "signed "+s.field[0].alternatives[0].String()+" contains the start of a signed body")
			}
			*out = append(*out, v...)
		}
	}
	return nil
}
