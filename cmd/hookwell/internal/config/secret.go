package config

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// Secret is a reference to a secret: "env:NAME" or "file:PATH".
type Secret string

// Value is plain text, or a [Secret] where it starts with "env:" or "file:".
type Value string

var variableNamePattern = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

func isReference(s string) bool { return strings.HasPrefix(s, "env:") || strings.HasPrefix(s, "file:") }

// ReadSecret reads a secret. Its errors never quote one, even one written instead of its reference.
func (c *Config) ReadSecret(ref Secret) (string, error) {
	var text, origin string
	kind, name, _ := strings.Cut(string(ref), ":")
	switch {
	case !isReference(string(ref)):
		return "", errors.New("a literal secret is not allowed: put it in a variable and write env:NAME, or in a file and write file:PATH")
	case kind == "env":
		if !variableNamePattern.MatchString(name) {
			return "", errors.New("env: must be followed by only a variable name, as in env:STRIPE_SECRET")
		}
		origin = "the environment variable " + redactName(name)
		var ok bool
		if text, ok = os.LookupEnv(name); !ok {
			return "", errors.New(origin + " is not set")
		}
	default:
		origin = "the file " + redactName(name)
		var err error
		if text, err = c.readText(name); err != nil {
			return "", err
		}
	}
	if text = strings.TrimSpace(text); text == "" {
		return "", errors.New(origin + " is empty")
	}
	if problem := describeExtraContent(text); kind == "file" && problem != "" {
		return "", errors.New(origin + problem)
	}
	return text, nil
}

var assignmentPattern = regexp.MustCompile(`^(export )?[A-Z][A-Z0-9]*(_[A-Z0-9]+)+=[^=]`)

// describeExtraContent describes what text, a file's content, has besides the secret, or returns "".
// With such a file the server would start and then reject every request. PEM and JSON may span lines.
func describeExtraContent(text string) string {
	switch {
	case strings.Contains(text, "-----BEGIN"), text[0] == '{':
	case strings.ContainsAny(text, "\r\n"):
		return " has more than one line: keep each secret alone in a file of its own"
	case assignmentPattern.MatchString(text):
		return " has the form NAME=value: keep the value alone in it"
	case len(text) > 1 && (text[0] == '"' || text[0] == '\'') && text[len(text)-1] == text[0]:
		return " has quotes around the secret: remove them"
	}
	return ""
}

var secretPattern = regexp.MustCompile(`^(whsec|sk|rk)_[A-Za-z0-9+/=_]{20,}$|^[A-Za-z0-9+=]{32,}$|-----BEGIN`)

// redactName returns name for use in an error, unless it looks like a secret, as after env:$NAME in a shell.
func redactName(name string) string {
	if secretPattern.MatchString(name) {
		return "(not shown: give the name, not the secret itself)"
	}
	return name
}

// ReadValue returns the text of v, reading it if it is a reference.
func (c *Config) ReadValue(v Value) (string, error) {
	if isReference(string(v)) {
		return c.ReadSecret(Secret(v))
	}
	return string(v), nil
}

// ReadValues resolves each of entries, the map under key.
func (c *Config) ReadValues(key string, entries map[string]Value) (map[string]string, error) {
	resolved := make(map[string]string, len(entries))
	for _, name := range SortKeys(c, key+".", entries) {
		var err error
		if resolved[name], err = c.ReadValue(entries[name]); err != nil {
			return nil, c.Errorf(key+"."+name, "%w", err)
		}
	}
	return resolved, nil
}

// MakeAbsolute resolves a file: reference from the command line against the working
// directory, so that it does not depend on the configuration's directory.
func (s Secret) MakeAbsolute() Secret {
	if name, ok := strings.CutPrefix(string(s), "file:"); ok && redactName(name) == name {
		if abs, err := filepath.Abs(name); err == nil {
			return Secret("file:" + abs)
		}
	}
	return s
}
