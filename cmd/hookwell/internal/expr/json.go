package expr

import (
	"reflect"
	"strconv"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"github.com/tidwall/gjson"
)

type mapper = traits.Mapper

const (
	// maxDepth bounds how often the same bytes are scanned, which is once for each level.
	maxDepth = 64
	// maxLinearSearches is how many fields are searched for in an object before it is indexed,
	// so that a loop does not read it again on every iteration.
	maxLinearSearches = 4
)

// node is a piece of valid JSON that becomes a CEL value when it is first read.
type node struct {
	raw   string
	depth int
	// keepsBigIntegers keeps an integer beyond 64 bits as its text, since rounding would merge keys.
	keepsBigIntegers bool
	val              ref.Val
}

func (n *node) newChild(v gjson.Result) *node {
	return &node{raw: v.Raw, depth: n.depth + 1, keepsBigIntegers: n.keepsBigIntegers}
}

func (n *node) visitChildren(visit func(key, value gjson.Result) bool) {
	gjson.Result{Type: gjson.JSON, Raw: n.raw}.ForEach(visit)
}

func (n *node) getValue() ref.Val {
	if n.val == nil {
		n.val = n.convertToCEL()
	}
	return n.val
}

func (n *node) convertToCEL() ref.Val {
	if n.depth > maxDepth {
		return types.NewErr("the expression reads JSON that is nested more than %d deep", maxDepth)
	}
	switch n.raw[0] {
	case '{':
		return &object{node: n}
	case '[':
		var items []*node
		n.visitChildren(func(_, v gjson.Result) bool {
			items = append(items, n.newChild(v))
			return true
		})
		return types.NewDynamicList(adapter{}, items)
	case '"':
		return types.String(gjson.Parse(n.raw).Str)
	case 't', 'f':
		return types.Bool(n.raw[0] == 't')
	case 'n':
		return types.NullValue
	}
	if !strings.ContainsAny(n.raw, ".eE") {
		if i, err := strconv.ParseInt(n.raw, 10, 64); err == nil {
			return types.Int(i)
		}
		if u, err := strconv.ParseUint(n.raw, 10, 64); err == nil {
			return types.Uint(u)
		}
		if n.keepsBigIntegers {
			return types.String(n.raw)
		}
	}
	return types.Double(gjson.Parse(n.raw).Num)
}

// adapter lets CEL's lists and maps contain nodes.
type adapter struct{}

func (adapter) NativeToValue(v any) ref.Val {
	if n, ok := v.(*node); ok {
		return n.getValue()
	}
	return types.DefaultTypeAdapter.NativeToValue(v)
}

// object is a JSON object as a CEL map. Of duplicate names, the first is used.
type object struct {
	*node
	searchCount int
	index       mapper
}

func (o *object) getIndex() mapper {
	if o.index == nil {
		fields := map[string]any{}
		o.visitChildren(func(key, v gjson.Result) bool {
			if fields[key.Str] == nil {
				fields[key.Str] = o.newChild(v)
			}
			return true
		})
		o.index = types.NewStringInterfaceMap(adapter{}, fields)
	}
	return o.index
}

func (o *object) Find(key ref.Val) (found ref.Val, ok bool) {
	name, isName := key.(types.String)
	if o.searchCount++; !isName || o.searchCount > maxLinearSearches || o.index != nil {
		return o.getIndex().Find(key)
	}
	o.visitChildren(func(key, v gjson.Result) bool {
		if ok = key.Str == string(name); ok {
			found = o.newChild(v).getValue()
		}
		return !ok
	})
	return found, ok
}

func (o *object) Contains(key ref.Val) ref.Val                { return o.getIndex().Contains(key) }
func (o *object) Get(key ref.Val) ref.Val                     { return o.getIndex().Get(key) }
func (o *object) Iterator() traits.Iterator                   { return o.getIndex().Iterator() }
func (o *object) Size() ref.Val                               { return o.getIndex().Size() }
func (o *object) Equal(other ref.Val) ref.Val                 { return o.getIndex().Equal(other) }
func (o *object) ConvertToType(t ref.Type) ref.Val            { return o.getIndex().ConvertToType(t) }
func (o *object) ConvertToNative(t reflect.Type) (any, error) { return o.getIndex().ConvertToNative(t) }
func (o *object) Value() any                                  { return o.getIndex().Value() }
func (*object) Type() ref.Type                                { return types.MapType }
