package placeholder

import "testing"

func TestDetectors(t *testing.T) {
	for name, test := range map[string]struct {
		detect              func(string) bool
		matches, nonMatches []string
	}{
		"IsInURL":              {IsInURL, []string{"/{tenant}", "?key=$TOKEN", "/{query['a']}"}, []string{"/$batch?$top=1", `?filter={"a":1}`}},
		"IsInHeader":           {IsInHeader, []string{"Bearer $TOKEN", "{body}", "{query.id}"}, []string{"{tenant}", "pa$$WORD", "a${b"}},
		"HasVariable":          {HasVariable, []string{"${name}", "$(NAME)", "a $NAME"}, []string{"$identify", "pa$$WORD"}},
		"HasTemplate":          {HasTemplate, []string{"{{ .ID }}"}, []string{`{"a":{"b":1}}`}},
		"HasEventField":        {HasEventField, []string{"{body.id}", `{ .header["a"] }`}, []string{"{body}", "body.id"}},
		"HasEmbeddedReference": {HasEmbeddedReference, []string{"Bearer file:token", "/a/env:TOKEN"}, []string{"env:TOKEN"}},
		"IsEnvReference":       {IsEnvReference, []string{"env:TOKEN"}, []string{"env:production", "a env:TOKEN"}},
	} {
		for expected, texts := range map[bool][]string{true: test.matches, false: test.nonMatches} {
			for _, text := range texts {
				if test.detect(text) != expected {
					t.Errorf("%s(%q) = %t", name, text, !expected)
				}
			}
		}
	}
}
