package scheme

import (
	"fmt"
	"strings"
)

// layout is a parsed Def.Format.
type layout struct {
	separators           string
	entries              []string // as written, for signing
	signature, timestamp pattern
	hasTimestamp         bool
}

// pattern is the text around a value.
type pattern struct{ prefix, suffix string }

func (p pattern) extractValue(entry string) (string, bool) {
	entry, ok := strings.CutPrefix(entry, p.prefix)
	if !ok {
		return "", false
	}
	return strings.CutSuffix(entry, p.suffix)
}

func parseLayout(format, separators string) (layout, error) {
	l := layout{separators: separators, entries: []string{format}}
	if separators != "" {
		l.entries = strings.Split(format, separators[:1])
	}
	if strings.Count(format, "{sig}") != 1 || strings.Count(format, "{ts}") > 1 {
		return l, fmt.Errorf("format %q must contain {sig} once, and {ts} at most once", format)
	}
	for _, entry := range l.entries {
		entry = strings.TrimSpace(entry)
		before, after, isSig := strings.Cut(entry, "{sig}")
		if isSig {
			l.signature = pattern{before, after}
		}
		if before, after, isTime := strings.Cut(entry, "{ts}"); isTime {
			if isSig {
				return l, fmt.Errorf("format %q needs a separator between {ts} and {sig}", format)
			}
			l.timestamp, l.hasTimestamp = pattern{before, after}, true
		}
	}
	return l, nil
}

// appendSignatures appends the signatures in value to list, and sets r.Timestamp.
// Unknown entries are skipped, but count toward MaxSignatures.
func (l *layout) appendSignatures(list []string, value string, r *Request) ([]string, error) {
	if l.separators == "" {
		if sig, ok := l.signature.extractValue(value); ok {
			list = append(list, sig)
		}
		return list, nil
	}
	foundTimestamp := false
	for n := 0; value != ""; {
		entry := value
		if i := strings.IndexAny(value, l.separators); i >= 0 {
			entry, value = value[:i], value[i+1:]
		} else {
			value = ""
		}
		// Some senders put a comma as well as a space between entries.
		if entry = strings.TrimSuffix(strings.TrimSpace(entry), ","); entry == "" {
			continue
		}
		// A time with no label is the first entry that is not a labelled signature.
		sig, isSig := l.signature.extractValue(entry)
		timestamp, isTime := l.timestamp.extractValue(entry)
		if l.timestamp == (pattern{}) {
			isTime = !foundTimestamp && (!isSig || l.signature == pattern{})
		}
		if l.hasTimestamp && isTime {
			if foundTimestamp || r.Timestamp != "" && r.Timestamp != timestamp {
				return list, NewFailure(SignatureMalformed, "the signature contains more than one timestamp")
			}
			r.Timestamp, foundTimestamp = timestamp, true
			continue
		}
		if n++; n > MaxSignatures {
			return list, errTooManySignatures
		}
		if isSig {
			list = append(list, sig)
		}
	}
	return list, nil
}

var errTooManySignatures = NewFailure(TooManySignatures, fmt.Sprintf("the limit is %d signatures in %d bytes", MaxSignatures, MaxSignatureLen))

func (l *layout) formatValue(timestamp string, signatures ...string) string {
	var out []string
	for _, entry := range l.entries {
		if !strings.Contains(entry, "{sig}") {
			out = append(out, strings.Replace(entry, "{ts}", timestamp, 1))
			continue
		}
		for _, sig := range signatures {
			out = append(out, strings.Replace(entry, "{sig}", sig, 1))
		}
	}
	return strings.Join(out, l.separators[:min(1, len(l.separators))])
}
