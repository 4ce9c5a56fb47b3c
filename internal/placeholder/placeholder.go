// Package placeholder detects variables and templates in configured values. Nothing
// expands them, so a value that contains one is a configuration mistake.
package placeholder

import "regexp"

const (
	// variableName is uppercase, since lowercase names occur in real types ($identify) and queries ($filter).
	variableName = `[A-Z][A-Z0-9_]+`
	// template matches {{anything}}.
	template = `\{\{.*\}\}`
	// eventFieldPrefix matches the start of {body.x}, {.event.id} and {headers["x"]}.
	eventFieldPrefix = `\{\s*\.?(?:body|event|headers?|query)`
	// requestPlaceholder also matches ${NAME}, ${NAME:-default}, $(command) and {body}.
	requestPlaceholder = `\$\{[^{}]+\}|\$\([^()]+\)|` + template + `|` + eventFieldPrefix + `\b[^{}]*\}`
)

var (
	urlPattern               = regexp.MustCompile(requestPlaceholder + `|\{[A-Za-z_][\w.]*\}|[/=](?:\$|env:)` + variableName + `(?:$|[/?&])`)
	headerPattern            = regexp.MustCompile(requestPlaceholder + `|^(?:\w+ )?\$` + variableName + `$|^\w+ (?:env|file):\S+$`)
	variablePattern          = regexp.MustCompile(`\$\{[A-Za-z_]|\$\([A-Z_][A-Z0-9_]*\)|(?:^|[^\w$])\$` + variableName + `\b`)
	templatePattern          = regexp.MustCompile(template)
	eventFieldPattern        = regexp.MustCompile(eventFieldPrefix + `[.\[][^{}]*\}`)
	embeddedReferencePattern = regexp.MustCompile(`[ =/]env:` + variableName + `\b|^(?i:bearer|basic|token) (?:env|file):`)
	envReferencePattern      = regexp.MustCompile(`^env:` + variableName + `$`)
)

// IsInURL reports whether rawURL contains a placeholder, including {name}, and $NAME
// or env:NAME as a whole component.
func IsInURL(rawURL string) bool { return urlPattern.MatchString(rawURL) }

// IsInHeader reports whether a header value contains a placeholder, including $NAME, env:NAME
// or file:PATH as the credentials in "Bearer $NAME". It allows {name}, which a header cannot escape.
func IsInHeader(value string) bool { return headerPattern.MatchString(value) }

// HasVariable reports whether text contains ${NAME}, $(NAME) or $NAME.
func HasVariable(text string) bool { return variablePattern.MatchString(text) }

// HasTemplate reports whether text contains {{anything}}.
func HasTemplate(text string) bool { return templatePattern.MatchString(text) }

// HasEventField reports whether text contains a field of the event, such as {body.id}.
func HasEventField(text string) bool { return eventFieldPattern.MatchString(text) }

// HasEmbeddedReference reports whether a reference follows other text, as in "Bearer env:TOKEN".
func HasEmbeddedReference(text string) bool { return embeddedReferencePattern.MatchString(text) }

// IsEnvReference reports whether all of text is env:NAME.
func IsEnvReference(text string) bool { return envReferencePattern.MatchString(text) }
