package hookwell

import (
	"errors"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

// ConfigError is a validation error for one field of a configuration struct, such
// as [SourceConfig] or inbox.Destination. Find it with [errors.AsType].
type ConfigError struct {
	// Field is the path of the field within its struct: "Timeout", "Retry.Max",
	// "Types[1]" or "Options[audience]".
	Field string
	// Err says what is invalid and how to fix it. It never quotes a secret.
	Err error
}

// Error returns the message of Err.
func (e *ConfigError) Error() string { return e.Err.Error() }

// Unwrap returns Err.
func (e *ConfigError) Unwrap() error { return e.Err }

// wrapDefinitionError attributes an error of [SourceConfig.definition] to a field.
func (c SourceConfig) wrapDefinitionError(err error) *ConfigError {
	if configErr, ok := errors.AsType[*ConfigError](err); ok {
		return configErr
	}
	if c.Custom != nil {
		return &ConfigError{"Custom", err}
	}
	if _, schemeErr := (SourceConfig{Scheme: c.Scheme}).resolveDefinition(); schemeErr == nil {
		return &ConfigError{"Mode", err}
	}
	return &ConfigError{"Scheme", err}
}

// wrapSchemeError attributes an error of [scheme.New] to a field.
func (c SourceConfig) wrapSchemeError(err error) *ConfigError {
	if fieldErr, ok := errors.AsType[*scheme.FieldError](err); ok {
		return &ConfigError{fieldErr.Field, fieldErr.Err}
	}
	if c.Custom != nil {
		return &ConfigError{"Custom", err}
	}
	return &ConfigError{"Options", err} // A built-in definition is valid, so its authenticator rejected an option.
}
