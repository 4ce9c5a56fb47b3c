package command

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/inbox"
)

// maxValueBytes is half of Linux's size limit for one environment variable.
const maxValueBytes = 64 << 10

var (
	variableNamePattern = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	// reservedVariables are in the same order as their values in environment.buildForEvent.
	reservedVariables = [...]string{"HOOKWELL_SOURCE", "HOOKWELL_TYPE", "HOOKWELL_EVENT", "HOOKWELL_EVENT_ID"}
)

// pathVariable is the variable for [inbox.Event.Path].
const pathVariable = "HOOKWELL_PATH"

type environment struct {
	fixed []string
	vars  map[string]func(inbox.Event) (string, error)
}

func newEnvironment(fixed map[string]string, vars map[string]func(inbox.Event) (string, error)) (environment, error) {
	env := environment{fixed: slices.DeleteFunc(os.Environ(), isExcludedVariable), vars: maps.Clone(vars)}
	for name, value := range fixed {
		if err := validateVariable(name, value); err != nil {
			return env, &hookwell.ConfigError{Field: "Env[" + name + "]", Err: err}
		}
		env.fixed = append(env.fixed, name+"="+value)
	}
	for name, read := range vars {
		if err := validateVariable(name, ""); err != nil {
			return env, &hookwell.ConfigError{Field: "Vars[" + name + "]", Err: err}
		}
		if _, duplicate := fixed[name]; duplicate || read == nil {
			return env, &hookwell.ConfigError{Field: "Vars[" + name + "]", Err: fmt.Errorf("variable %s needs either a fixed value or one from the event", name)}
		}
	}
	return env, nil
}

// isExcludedVariable reports whether a NAME=value entry of this process's environment is
// hidden from the program. Only an allowlist is inherited, since the others may be secrets.
func isExcludedVariable(entry string) bool {
	name, _, _ := strings.Cut(entry, "=")
	if runtime.GOOS == "windows" {
		name = strings.ToUpper(name)
		// Few programs start on Windows without these.
		if slices.Contains([]string{"SYSTEMROOT", "COMSPEC", "PATHEXT", "USERPROFILE", "TEMP", "TMP"}, name) {
			return false
		}
	}
	switch name {
	case "PATH", "HOME", "LANG", "LANGUAGE", "LC_ALL", "LC_COLLATE", "LC_CTYPE", "LC_MESSAGES", "LC_MONETARY", "LC_NUMERIC", "LC_TIME":
		return false
	}
	return true
}

func validateVariable(name, value string) error {
	switch {
	case !variableNamePattern.MatchString(name):
		return fmt.Errorf("%q is not a valid variable name: use letters, digits and underscores", name)
	case slices.Contains(reservedVariables[:], name) || name == pathVariable:
		return fmt.Errorf("variable %s is reserved: it is set for each event", name)
	}
	return validateValue(name, value)
}

func validateValue(name, value string) error {
	if len(value) > maxValueBytes || hasNUL(value) {
		return fmt.Errorf("variable %s contains a NUL byte or exceeds %d KiB: have the program read it from the body", name, maxValueBytes>>10)
	}
	return nil
}

func hasNUL(s string) bool { return strings.Contains(s, "\x00") }

// buildForEvent returns the complete environment for e.
func (env environment) buildForEvent(e inbox.Event) ([]string, error) {
	entries := slices.Clone(env.fixed)
	for i, value := range [len(reservedVariables)]string{e.Source, e.Type, e.InboxID, e.ID} {
		// These are set without being configured, so a long value or a NUL must not prevent the start.
		entries = append(entries, reservedVariables[i]+"="+strings.ReplaceAll(value[:min(len(value), 1024)], "\x00", "\uFFFD"))
	}
	// A truncated path would name another resource.
	if err := validateValue(pathVariable, e.Path); err != nil {
		return nil, err
	}
	entries = append(entries, pathVariable+"="+e.Path)
	for name, read := range env.vars {
		value, err := read(e)
		if err != nil {
			return nil, fmt.Errorf("variable %s: %w", name, err)
		}
		if err := validateValue(name, value); err != nil {
			return nil, err
		}
		entries = append(entries, name+"="+value)
	}
	return entries, nil
}
