package scheme

import "fmt"

// FieldError is an error of [New] about one field of hookwell.SourceConfig. The root
// package, which this one cannot import, converts it to a hookwell.ConfigError.
type FieldError struct {
	Field string
	Err   error
}

func (e *FieldError) Error() string { return e.Err.Error() }

func newFieldError(field, format string, args ...any) error {
	return &FieldError{field, fmt.Errorf(format, args...)}
}
