// Package expr evaluates the CEL expressions of a configuration against events.
// It reads the fields that an expression names directly from the raw JSON.
package expr

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	celast "cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/containers"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/ext"

	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/internal/weakcache"
)

// costLimit bounds the approximate step count of one evaluation, which delays the response.
const costLimit = 1_000_000

// Expr is a compiled expression. It is safe for concurrent use.
type Expr struct {
	program     cel.Program
	returnsText bool
}

// CompileFilter compiles an expression for [Expr.Match].
func CompileFilter(source string) (*Expr, error) { return getCompiled(source, false) }

// CompileText compiles an expression for [Expr.EvalText].
func CompileText(source string) (*Expr, error) { return getCompiled(source, true) }

type cacheKey struct {
	source      string
	returnsText bool
}

// compiled lets destinations share equal expressions, and a reload reuse the unchanged ones.
var compiled weakcache.Cache[cacheKey, Expr]

func getCompiled(source string, returnsText bool) (*Expr, error) {
	return compiled.GetOrCreate(cacheKey{source, returnsText}, func() (*Expr, error) { return compileExpression(source, returnsText) })
}

// getBaseEnv returns the environment of every program. Programs share its function bindings.
var getBaseEnv = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(
		cel.Variable("body", cel.DynType),
		cel.Variable("headers", cel.MapType(cel.StringType, cel.StringType)),
		cel.Variable("event.id", cel.StringType),
		cel.Variable("event.type", cel.StringType),
		cel.Variable("event.source", cel.StringType),
		cel.CrossTypeNumericComparisons(true),
		cel.OptionalTypes(),
		cel.ASTValidators(cel.ValidateRegexLiterals(), cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals()),
		cel.ParserExpressionSizeLimit(16<<10),
		ext.Strings(),
	)
})

func compileExpression(source string, text bool) (*Expr, error) {
	baseEnv, err := getBaseEnv()
	if err != nil {
		return nil, err
	}
	ast, issues := baseEnv.Parse(source)
	var identifierIDs []int64
	if issues.Err() == nil {
		identifierIDs = listIdentifierIDs(ast)
		env, err := baseEnv.Extend(declareBodyPaths(ast)...)
		if err != nil {
			return nil, err
		}
		ast, issues = env.Check(ast)
	}
	if issues.Err() != nil {
		return nil, describeIssue(issues.Errors()[0], identifierIDs)
	}
	if kind := ast.OutputType().Kind(); !text && kind != types.BoolKind && kind != types.DynKind {
		return nil, fmt.Errorf("its type is %s, and a filter must return true or false", ast.OutputType())
	}
	// The checked AST has the resolved names, so the program need not retain the extended environment.
	program, err := baseEnv.Program(ast, cel.EvalOptions(cel.OptOptimize), cel.CostLimit(costLimit))
	if err != nil {
		return nil, err
	}
	return &Expr{program: program, returnsText: text}, nil
}

// declareBodyPaths declares each chain such as body.data.id as a variable of its own. CEL
// then resolves the full path, which takes one scan instead of one per level.
func declareBodyPaths(parsed *cel.Ast) (declarations []cel.EnvOption) {
	if strings.Contains(parsed.Source().Content(), "`") {
		return nil // A name in backquotes may contain a dot.
	}
	celast.PostOrderVisit(parsed.NativeRep().Expr(), celast.NewExprVisitor(func(e celast.Expr) {
		if name, ok := containers.ToQualifiedName(e); ok && strings.HasPrefix(name, "body.") {
			declarations = append(declarations, cel.Variable(name, cel.DynType))
		}
	}))
	return declarations
}

// evalEvent returns a nil value and a description in missing if the expression reads a field that e lacks.
func (x *Expr) evalEvent(e inbox.Event) (v ref.Val, missing string, err error) {
	v, _, err = x.program.Eval(&variables{event: e.Event, keepsBigIntegers: x.returnsText})
	switch {
	case err == nil:
		return v, "", nil
	case isMissingField(err):
		return nil, err.Error(), nil
	case isTypeMismatch(err):
		return nil, "", fmt.Errorf("%w: a field is null, or is not of the type that the expression expects", err)
	}
	return nil, "", err
}

// Match reports whether e passes the filter. An event that lacks a field it needs does not.
func (x *Expr) Match(e inbox.Event) (bool, error) {
	v, _, err := x.evalEvent(e)
	if v == nil || v == types.NullValue {
		return false, err
	}
	match, ok := v.(types.Bool)
	if !ok {
		return false, fmt.Errorf("the expression returned a %s, not true or false", v.Type().TypeName())
	}
	return bool(match), nil
}

// DescribeMissingField describes the field that the expression reads and e lacks, or returns "".
func (x *Expr) DescribeMissingField(e inbox.Event) string {
	_, missing, _ := x.evalEvent(e)
	return missing
}

// EvalText returns the expression's value for e. It is empty for null, or if a field is absent.
func (x *Expr) EvalText(e inbox.Event) (string, error) {
	v, _, err := x.evalEvent(e)
	if optional, ok := v.(*types.Optional); ok {
		if v = nil; optional.HasValue() {
			v = optional.GetValue()
		}
	}
	if v == nil || v == types.NullValue {
		return "", err
	}
	if s, ok := v.(types.String); ok {
		return string(s), nil
	}
	return toJSON(v)
}

func toJSON(v ref.Val) (string, error) {
	switch v := v.(type) {
	case *object:
		return v.raw, nil
	case types.String:
		quoted, err := json.Marshal(string(v))
		return string(quoted), err
	case types.Double:
		return strconv.FormatFloat(float64(v), 'f', -1, 64), nil
	case types.Null:
		return "null", nil
	case traits.Lister:
		var items []string
		for iterator := v.Iterator(); iterator.HasNext() == types.True; {
			item, err := toJSON(iterator.Next())
			if err != nil {
				return "", err
			}
			items = append(items, item)
		}
		return "[" + strings.Join(items, ",") + "]", nil
	case *types.Err:
		return "", v
	}
	if s, ok := v.ConvertToType(types.StringType).(types.String); ok {
		return string(s), nil
	}
	return "", fmt.Errorf("the expression returned a %s, which has no text form: return a string, a number or a list of them", v.Type().TypeName())
}
