// Package urlpath matches request paths against the paths of sources. Unlike
// [net/http.ServeMux] it never redirects, since senders count a redirect as a failure.
package urlpath

import (
	"errors"
	"path"
	"strings"
)

// Pattern is a fixed path such as /bank, or a prefix with a wildcard such as /bank/*.
type Pattern struct {
	// Prefix is the clean path without the wildcard.
	Prefix   string
	Wildcard bool
}

// TrimWildcard returns the path that a pattern matches with nothing appended.
func TrimWildcard(pattern string) string {
	if pattern == "/*" {
		return "/"
	}
	return strings.TrimSuffix(pattern, "/*")
}

// Parse validates the path of a source. signsURL is true if the source's scheme signs the URL.
func Parse(pattern string, signsURL bool) (Pattern, error) {
	prefix := TrimWildcard(pattern)
	wildcard := prefix != pattern
	switch {
	case !strings.HasPrefix(prefix, "/") || strings.ContainsAny(prefix, "?#% "):
		return Pattern{}, errors.New("the path must start with a slash, and contain no query, escape or space")
	case strings.ContainsAny(prefix, "*{}") || strings.Contains(prefix, "/:"):
		return Pattern{}, errors.New("the path takes no parameters, and its only wildcard is a final /*, as in /bank/*")
	case wildcard && signsURL:
		return Pattern{}, errors.New("the path cannot have a wildcard, because the scheme signs the URL and " +
			"requests are verified against the one public URL: define a source for each path")
	}
	return Pattern{Prefix: path.Clean(prefix), Wildcard: wildcard}, nil
}

// String returns the pattern in the form that [Parse] accepts.
func (p Pattern) String() string {
	if p.Wildcard {
		return path.Join(p.Prefix, "*")
	}
	return p.Prefix
}
