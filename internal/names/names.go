// Package names validates the names of sources and destinations.
package names

import (
	"regexp"
	"strings"
)

var namePattern = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}$`)

// IsValidDestination reports whether name has 1 to 64 ASCII letters, digits, dots,
// hyphens and underscores, and does not start with a dot or a hyphen.
func IsValidDestination(name string) bool { return namePattern.MatchString(name) }

// IsValidSource is like [IsValidDestination], but also rejects a leading underscore.
func IsValidSource(name string) bool {
	return IsValidDestination(name) && !strings.HasPrefix(name, "_")
}
