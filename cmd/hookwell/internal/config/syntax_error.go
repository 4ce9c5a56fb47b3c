package config

import (
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v4"
)

// wrapSyntaxError returns an error of the YAML library with its line and a hint based on source, the file's text.
func (c *Config) wrapSyntaxError(err error, source string) error {
	location, message := c.file, err.Error()
	if loadErr, ok := errors.AsType[*yaml.LoadError](err); ok {
		message = loadErr.Message
		if loadErr.Mark.Line > 0 {
			location = fmt.Sprintf("%s:%d", c.file, loadErr.Mark.Line)
		}
		// An unclosed quote or bracket is detected far below the line that opens it.
		if start := loadErr.ContextMark.Line; start > 0 && start != loadErr.Mark.Line {
			message += fmt.Sprintf(" (%s that starts on line %d)", loadErr.ContextMsg, start)
		}
		if loadErr.Stage == yaml.ConstructorStage { // The syntax is valid, as with a duplicate key.
			return fmt.Errorf("%s: not valid YAML: %s", location, message)
		}
	}
	return fmt.Errorf("%s: not valid YAML: %s: %s", location, message, suggestSyntaxFix(source))
}

func suggestSyntaxFix(source string) string {
	switch {
	case strings.Contains(source, "\u00a0"):
		return "the file contains no-break spaces, as text copied from a web page does: replace them with ASCII spaces"
	case strings.Contains(source, "```"):
		return "remove the ``` lines"
	case strings.Contains(source, "\n\t"):
		return "indent with spaces, not tabs"
	}
	return `check the indentation near here, and put a value in single quotes if it contains ": " or starts with one of " * & ! { [`
}
