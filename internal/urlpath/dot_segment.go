package urlpath

import "regexp"

// dotSegment matches "." or ".." as a segment of a decoded path. The suffix is
// forwarded, so it also matches what some servers resolve as one: a segment that
// is escaped again, delimited by a backslash, or followed by ";", "?", "#" or NUL.
var dotSegment = regexp.MustCompile(`(?i)(?:[/\\]|%(?:25)*(?:2f|5c))(?:\.|%(?:25)*2e){1,2}(?:$|[/\\;?#\x00]|%(?:25)*(?:2f|5c|3b|3f|23|00))`)

// HasDotSegment reports whether a server could resolve part of decodedPath as "." or "..".
func HasDotSegment(decodedPath string) bool { return dotSegment.MatchString(decodedPath) }
