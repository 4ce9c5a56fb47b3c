package glob

import (
	"errors"
	"fmt"
	"regexp"
)

// foreignSyntax lists the syntax of other pattern languages. [Match] would take it
// literally, so the pattern would match no event.
var foreignSyntax = []struct {
	syntax *regexp.Regexp
	fix    string
}{
	{regexp.MustCompile(`^(?:[!-]|(?i:not) )`), "negation is not supported: exclude types with a when filter"},
	{regexp.MustCompile(`^\s|\s$|\pC`), "remove its leading, trailing or invisible characters"},
	{regexp.MustCompile(`^\^|\$$|^\.\*|\.\+|\\[.*dw]|^/.*/$`), "regular expressions are not supported: * is the only wildcard"},
	{regexp.MustCompile(`[|,;{}]`), "alternatives are not supported: list each pattern separately"},
	{regexp.MustCompile(`[?\[\]]|(?:^|[./:])[#>+%]$`), "* is the only wildcard; it also matches this character where a type contains it"},
}

// Validate returns an error if pattern is empty or uses syntax that [Match] does not have.
func Validate(pattern string) error {
	if pattern == "" {
		return errors.New("a type pattern is empty: omit types to match every event")
	}
	for _, rule := range foreignSyntax {
		if rule.syntax.MatchString(pattern) {
			return fmt.Errorf("type pattern %.100q would be matched literally: %s", pattern, rule.fix)
		}
	}
	return nil
}
