package config

import (
	"errors"
	"path/filepath"
	"reflect"
	"regexp"

	"github.com/go-hookwell/hookwell/internal/placeholder"
)

var (
	// syntaxKey matches the keys whose values have placeholders of their own, as in "{ts}${body}".
	syntaxKey     = regexp.MustCompile(`\.custom\.(?:content|format)$`)
	expressionKey = regexp.MustCompile(`^destinations\..*\.(?:when|order_by|vars\.[^.]*)$`)
	// commandKey matches what a program receives. It may read a template, as docker does with --format.
	commandKey     = regexp.MustCompile(`^destinations\..*\.(?:command\[\d+\]|env\.[^.]*)$`)
	scriptArgument = regexp.MustCompile(`^(?:-[a-z]*c|-e|--eval|(?i:-command)|ssh|envsubst|awk)$`)
)

// checkPlaceholders returns an error if text, the value of key, has a placeholder that
// nothing would expand. The error does not quote text, which may contain a secret.
func checkPlaceholders(key, text string, valueType reflect.Type) error {
	if syntaxKey.MatchString(key) {
		return nil
	}
	isExpression := expressionKey.MatchString(key)
	takesReference := valueType == reflect.TypeFor[Value]() || valueType == reflect.TypeFor[Secret]()
	hasVariable := placeholder.HasVariable(text) ||
		!isExpression && !commandKey.MatchString(key) && placeholder.HasTemplate(text)
	switch {
	case !isExpression && placeholder.HasEventField(text):
		return errors.New("has a placeholder such as {body.id}, which is not expanded: read the field from the body or, for a command, from vars")
	case takesReference && (hasVariable || placeholder.HasEmbeddedReference(text)):
		return errors.New("variables are not expanded within a value: write env:NAME or file:PATH as the whole value, and put all of its text there")
	case hasVariable && commandKey.MatchString(key):
		return errors.New("no shell expands variables in an argument: set the variable under env or vars, and read it in the program or with sh -c")
	case hasVariable:
		return errors.New("variables such as ${NAME} are not expanded: write the value itself")
	case !takesReference && placeholder.IsEnvReference(text):
		return errors.New("does not take env:NAME: write the value itself")
	}
	return nil
}

// precedesScript reports whether a command expands placeholders in the arguments after this one.
func precedesScript(argument string) bool { return scriptArgument.MatchString(filepath.Base(argument)) }
