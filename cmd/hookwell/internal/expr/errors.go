package expr

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	celast "cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/containers"

	"github.com/go-hookwell/hookwell/internal/body"
)

// listIdentifierIDs returns the node ID of each identifier in parsed, including qualified ones such as event.id.
func listIdentifierIDs(parsed *cel.Ast) (ids []int64) {
	celast.PostOrderVisit(parsed.NativeRep().Expr(), celast.NewExprVisitor(func(e celast.Expr) {
		if _, ok := containers.ToQualifiedName(e); ok {
			ids = append(ids, e.ID())
		}
	}))
	return ids
}

// describeIssue converts a compile error. If it is about an identifier, it lists the declared variables.
func describeIssue(issue *cel.Error, identifierIDs []int64) error {
	message := issue.Message
	if slices.Contains(identifierIDs, issue.ExprID) {
		message += "; an expression can use body, headers, event.id, event.type and event.source"
	}
	return fmt.Errorf("at column %d: %s", issue.Location.Column()+1, message)
}

// cel-go exports no type or sentinel that matches the evaluation errors below, so they are
// recognized by prefix. TestFilters and TestEvaluationErrors fail if a release rewords one.
var missingFieldPrefixes = []string{"no such key", "index out of bounds", "unsupported index type 'string' in list"}

const typeMismatchPrefix = "no such overload"

// isMissingField reports whether err is about a field or element that the event lacks.
func isMissingField(err error) bool {
	return errors.Is(err, body.ErrNoFields) ||
		slices.ContainsFunc(missingFieldPrefixes, func(prefix string) bool { return strings.HasPrefix(err.Error(), prefix) })
}

// isTypeMismatch reports whether err is about an operand of the wrong type.
func isTypeMismatch(err error) bool { return strings.HasPrefix(err.Error(), typeMismatchPrefix) }
