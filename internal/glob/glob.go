// Package glob matches event types against patterns.
package glob

import "strings"

// Match reports whether text matches pattern. The only wildcard is *, since types may
// contain ? or a backslash. It never backtracks, since text is untrusted.
func Match(pattern, text string) bool {
	part, pattern, more := strings.Cut(pattern, "*")
	if !more {
		return text == part
	}
	text, ok := strings.CutPrefix(text, part)
	for ok {
		if part, pattern, more = strings.Cut(pattern, "*"); !more {
			return strings.HasSuffix(text, part)
		}
		_, text, ok = strings.Cut(text, part)
	}
	return false
}
