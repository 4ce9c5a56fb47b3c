package urlpath

import (
	"net/url"
	"path"
	"regexp"
	"strings"
)

// Table maps patterns to values. The zero value is empty. Lookup is safe for
// concurrent use after the last Add.
type Table[T any] struct {
	fixed     map[string]T
	wildcards node[T]
}

// node is a trie of path segments, which keeps a lookup linear in the path's length.
type node[T any] struct {
	children map[string]*node[T]
	value    *T
}

// Add sets the value of a pattern.
func (t *Table[T]) Add(pattern Pattern, value T) {
	if !pattern.Wildcard {
		if t.fixed == nil {
			t.fixed = map[string]T{}
		}
		t.fixed[pattern.Prefix] = value
		return
	}
	current := &t.wildcards
	for segment := range strings.FieldsFuncSeq(pattern.Prefix, func(r rune) bool { return r == '/' }) {
		if current.children == nil {
			current.children = map[string]*node[T]{}
		}
		if current.children[segment] == nil {
			current.children[segment] = &node[T]{}
		}
		current = current.children[segment]
	}
	current.value = &value
}

// Lookup returns the value of the fixed path that matches u or, without one, of the
// longest wildcard prefix. suffix is what the wildcard matched: empty, or escaped as
// received with one leading slash. A path under a wildcard with a dot segment matches nothing.
func (t *Table[T]) Lookup(u *url.URL) (value T, suffix string, ok bool) {
	wildcard, suffix := t.matchWildcard(u)
	if wildcard != nil && strings.ContainsAny(u.Path, ".%") && HasDotSegment(u.Path) {
		return value, "", false
	}
	if value, ok = t.fixed[path.Clean(u.Path)]; ok || wildcard == nil {
		return value, "", ok
	}
	return *wildcard, suffix, true
}

func (t *Table[T]) matchWildcard(u *url.URL) (value *T, suffix string) {
	if t.wildcards.children == nil && t.wildcards.value == nil {
		return nil, ""
	}
	remainder := escapePath(u)
	for current := &t.wildcards; current != nil; {
		remainder = strings.TrimLeft(remainder, "/")
		if current.value != nil {
			value, suffix = current.value, remainder
		}
		var segment string
		segment, remainder, _ = strings.Cut(remainder, "/")
		segment, _ = url.PathUnescape(segment) // escapePath returns only valid escapes.
		current = current.children[segment]
	}
	if suffix != "" {
		suffix = "/" + suffix
	}
	return value, suffix
}

// invalidPathText matches what RFC 3986 does not allow in a path, apart from the brackets that net/url accepts.
var invalidPathText = regexp.MustCompile(`[^-A-Za-z0-9._~!$&'()*+,;=:@/%\[\]]+`)

// escapePath is [url.URL.EscapedPath], except that an unescaped character such as
// "|" does not discard the sender's escapes, which would turn %2F into a separator.
func escapePath(u *url.URL) string {
	return (&url.URL{Path: u.Path, RawPath: invalidPathText.ReplaceAllStringFunc(u.RawPath, url.PathEscape)}).EscapedPath()
}
