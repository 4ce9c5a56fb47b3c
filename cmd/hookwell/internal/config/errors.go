package config

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"strings"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/internal/suggest"
)

// MaxErrors is the maximum number of errors reported for one file.
const MaxErrors = 20

// describeUnknownKey suggests a similar known key or, if there is none, lists the known keys.
func describeUnknownKey(name string, known []string) string {
	if similar := suggest.FindSimilar(name, known); similar != "" {
		return fmt.Sprintf("unknown key; the nearest known key is %q", similar)
	}
	return "unknown key; the known keys here are " + suggest.FormatNames(known)
}

// MarkOverridden records that the value of key comes from a command-line flag, such
// as "--listen". Errors about the key then name the flag instead of a line of the file.
func (c *Config) MarkOverridden(key, flag string) {
	if c.flags == nil {
		c.flags = map[string]string{}
	}
	c.flags[key] = flag
}

// IsOverridden reports whether a command-line flag sets key.
func (c *Config) IsOverridden(key string) bool { return c.flags[key] != "" }

// Errorf returns an error about a key such as "sources.pay.secrets[0]". It names the
// flag or the line that set the key or its nearest parent.
func (c *Config) Errorf(key, format string, args ...any) error {
	err := fmt.Errorf(format, args...)
	for ancestor := range walkAncestors(key) {
		if flag, ok := c.flags[ancestor]; ok {
			return fmt.Errorf("%s: %w", flag, err)
		}
	}
	if c.file == "" {
		return err
	}
	for ancestor := range walkAncestors(key) {
		if line, ok := c.lines[ancestor]; ok {
			return fmt.Errorf("%s:%d: %.200s: %w", c.file, line, key, err)
		}
	}
	return fmt.Errorf("%s: %s: %w", c.file, cmp.Or(key, "the file"), err)
}

// walkAncestors yields key and then each of its parents.
func walkAncestors(key string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for key != "" && yield(key) {
			key = key[:max(0, strings.LastIndexAny(key, ".["))]
		}
	}
}

// LocateError reports a library's validation error for the section under key. The
// location of a [hookwell.ConfigError] is the key of its field, if that key is set.
func (c *Config) LocateError(key string, err error) error {
	configErr, ok := errors.AsType[*hookwell.ConfigError](err)
	if !ok {
		return c.Errorf(key, "%w", err)
	}
	for fieldKey := range walkAncestors(convertFieldToKey(key, configErr.Field)) {
		if fullKey := key + "." + fieldKey; c.IsInFile(fullKey) || c.IsOverridden(fullKey) {
			return c.Errorf(fullKey, "%w", configErr)
		}
	}
	return c.Errorf(key, "%w", configErr)
}

// renamedFields gives, by section, the keys that are not their field's name in snake case.
var renamedFields = map[string]map[string]string{
	"sources":      {"URL": "public_url", "AllowedIPs": "allowed_ips"},
	"destinations": {"SignURL": "signed_url", "SuccessStatuses": "success", "Header": "headers", "Args": "command"},
}

var wordBoundary = regexp.MustCompile(`([a-z])([A-Z])`)

// convertFieldToKey converts a [hookwell.ConfigError] field, such as "Options[audience]",
// to a key within the section under sectionKey, such as "options.audience".
func convertFieldToKey(sectionKey, field string) string {
	section, _, _ := strings.Cut(sectionKey, ".")
	name, index, indexed := strings.Cut(strings.TrimSuffix(field, "]"), "[")
	key := cmp.Or(renamedFields[section][name], strings.ToLower(wordBoundary.ReplaceAllString(name, "${1}_$2")))
	switch {
	case !indexed:
		return key
	case strings.Trim(index, "0123456789") == "":
		return key + "[" + index + "]"
	}
	return key + "." + index
}
