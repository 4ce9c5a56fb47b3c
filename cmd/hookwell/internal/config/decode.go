package config

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"
)

const (
	// maxValues bounds the work that aliases can cause.
	maxValues = 200_000
	// maxKeys bounds the library's search for a duplicate key, which compares every pair.
	maxKeys = 10_000
)

// Word processors and web pages substitute these for quotes and spaces. YAML treats
// them as letters, so a type pattern with one would silently match nothing.
const (
	lookalikeCharacters = "“”‘’\u00a0\u200b"
	lookalikeMessage    = "has a curly quote, or a no-break or zero-width space: retype it, or put the value in ASCII quotes if it is intended"
)

// A decoder fills a Config from YAML nodes. Unlike the library's own, it records the
// line of every key, suggests known keys, and never quotes a value, which may be a secret.
type decoder struct {
	*Config
	sourceLines [][]rune // by line
	valueCount  int
	// inScript is true while decoding arguments that a command's own interpreter expands.
	inScript bool
	errs     []error
}

func (c *Config) decodeDocument(text string) error {
	var doc, extra yaml.Node
	stream := yaml.NewDecoder(strings.NewReader(text))
	err := stream.Decode(&doc)
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("%s: the file is empty: it needs at least one entry under sources", c.file)
	}
	if err == nil {
		err = stream.Decode(&extra)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return c.wrapSyntaxError(err, text)
	}
	if err == nil && !isNull(extra.Content[0]) {
		return fmt.Errorf("%s:%d: a second document starts here: remove the --- line", c.file, extra.Line)
	}
	d := decoder{Config: c}
	for line := range strings.Lines(text) {
		d.sourceLines = append(d.sourceLines, []rune(line))
	}
	d.decodeValue(doc.Content[0], reflect.ValueOf(c).Elem(), "")
	return errors.Join(d.errs...)
}

func isNull(n *yaml.Node) bool { return n.ShortTag() == "!!null" }

func (d *decoder) addError(key, format string, args ...any) {
	if len(d.errs) < MaxErrors {
		d.errs = append(d.errs, d.Errorf(key, format, args...))
	}
}

func (d *decoder) decodeValue(n *yaml.Node, v reflect.Value, key string) {
	if d.valueCount++; d.valueCount > maxValues {
		d.errs = []error{fmt.Errorf("%s: more than %d values, with aliases expanded", d.file, maxValues)}
		return
	}
	n = cmp.Or(n.Alias, n)
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	_, isText := v.Addr().Interface().(encoding.TextUnmarshaler)
	switch {
	case n.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(n.Tag, "!!"), d.hasBareTag(n):
		d.addError(key, "YAML reads a leading ! as a tag: put the whole value in quotes")
	case v.Type() == reflect.TypeFor[Env]() && n.Kind == yaml.SequenceNode:
		v.Set(reflect.ValueOf(d.decodeInheritedEnv(n, key)))
	case !isText && (v.Kind() == reflect.Struct || v.Kind() == reflect.Map):
		d.decodeMapping(n, v, key)
	case n.Kind == yaml.ScalarNode && n.Style == 0 && strings.ContainsAny(n.Value, lookalikeCharacters):
		d.addError(key, lookalikeMessage)
	case isNull(n), n.Kind == yaml.ScalarNode && n.Value == "" && !allowsEmptyValue(v, key):
		d.addError(key, "has no value: give one, or remove the key")
	case v.Kind() == reflect.Slice:
		d.decodeList(n, v, key)
	case n.Kind == yaml.MappingNode && len(n.Content) == 2 && isReference(n.Content[0].Value+":"):
		d.addError(key, "write env:NAME or file:PATH with no space after the colon")
	case n.Kind != yaml.ScalarNode:
		d.addError(key, "must be a single value: put it in quotes if it contains \": \" or starts with { or [")
	default:
		err := decodeScalar(n, v)
		if err == nil && !d.inScript {
			err = checkPlaceholders(key, n.Value, v.Type())
		}
		if err != nil {
			d.addError(key, "%w", err)
		}
	}
}

// allowsEmptyValue is true for a command's argument or a variable's value. Elsewhere, an empty
// string is a templating mistake, and would silently disable a filter or move the database.
func allowsEmptyValue(v reflect.Value, key string) bool {
	return strings.Contains(key, ".command[") || strings.Contains(key, ".custom.") || v.Type() == reflect.TypeFor[Value]() && strings.Contains(key, ".env.")
}

// hasBareTag reports a value written as "! text". The library drops that !, which would invert a filter.
func (d *decoder) hasBareTag(n *yaml.Node) bool {
	if n.Kind != yaml.ScalarNode || n.Line > len(d.sourceLines) {
		return false
	}
	line := d.sourceLines[n.Line-1]
	return n.Column <= len(line) && line[n.Column-1] == '!' && n.Style&yaml.TaggedStyle == 0
}

func decodeScalar(n *yaml.Node, v reflect.Value) error {
	switch target := v.Addr().Interface().(type) {
	case encoding.TextUnmarshaler:
		return target.UnmarshalText([]byte(n.Value))
	case *time.Duration:
		return (*Duration)(target).UnmarshalText([]byte(n.Value))
	case *int:
		return (*Count)(target).UnmarshalText([]byte(n.Value))
	case *bool:
		if n.Decode(target) != nil {
			return errors.New("must be true or false")
		}
	default:
		v.SetString(n.Value)
	}
	return nil
}

// decodeList decodes a sequence, or a scalar as a list of one item.
func (d *decoder) decodeList(n *yaml.Node, v reflect.Value, key string) {
	items := n.Content
	if n.Kind != yaml.SequenceNode {
		items = []*yaml.Node{n}
		if v.Type() == reflect.TypeFor[Command]() && strings.ContainsAny(n.Value, " \t\n") {
			d.addError(key, "no shell splits this into words: write a list, as in [./deploy.sh, production]")
		} else if strings.ContainsAny(n.Value, ",;") {
			d.addError(key, "for several values, write a list, as in [first, second]")
		}
	}
	if len(items) == 0 && v.Type().Elem() == reflect.TypeFor[string]() {
		d.addError(key, "the list is empty: add to it, or remove the key")
	}
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	for i, item := range items {
		itemKey := fmt.Sprintf("%s[%d]", key, i)
		d.lines[itemKey] = item.Line
		d.decodeValue(item, v.Index(i), itemKey)
		d.inScript = d.inScript || v.Type() == reflect.TypeFor[Command]() && precedesScript(v.Index(i).String())
	}
	d.inScript = false
}

// decodeInheritedEnv decodes a list of the environment variables to inherit from the server.
func (d *decoder) decodeInheritedEnv(n *yaml.Node, key string) Env {
	var names []string
	d.decodeList(n, reflect.ValueOf(&names).Elem(), key)
	env := Env{}
	for _, name := range names {
		if !variableNamePattern.MatchString(name) {
			d.addError(key, "a list contains the names of variables to inherit; to set them, write {NAME: value}")
			break
		}
		env[name] = Value("env:" + name)
	}
	return env
}

func (d *decoder) decodeMapping(n *yaml.Node, v reflect.Value, key string) {
	if n.Kind != yaml.MappingNode && !isNull(n) {
		d.addError(key, "must be a mapping of keys with values, each written as \"name: value\"")
		return
	}
	if len(n.Content) > 2*maxKeys {
		d.addError(key, "has more than %d keys", maxKeys)
		return
	}
	entries, err := indexEntries(n)
	if err != nil {
		d.errs = append(d.errs, d.wrapSyntaxError(err, ""))
		return
	}
	prefix := strings.TrimPrefix(key+".", ".")
	for name, entry := range entries {
		d.lines[prefix+name] = entry.Line
	}
	for pair := range slices.Chunk(n.Content, 2) {
		d.lines[prefix+pair[0].Value] = pair[0].Line
		if strings.ContainsAny(pair[0].Value, lookalikeCharacters) {
			d.addError(prefix+pair[0].Value, lookalikeMessage)
			return
		}
		if isNull(pair[0]) {
			d.addError(prefix+pair[0].Value, "YAML reads this key as null: put it in quotes")
		}
	}
	known := indexFields(v)
	if v.Kind() == reflect.Map {
		v.Set(reflect.MakeMap(v.Type()))
	}
	for _, name := range SortKeys(d.Config, prefix, entries) {
		entry := entries[name]
		switch field, ok := known[name]; {
		case v.Kind() == reflect.Map:
			item := reflect.New(v.Type().Elem()).Elem()
			d.decodeValue(&entry, item, prefix+name)
			v.SetMapIndex(reflect.ValueOf(name), item)
		case ok:
			d.decodeValue(&entry, field, prefix+name)
		default:
			d.addError(prefix+name, "%s", describeUnknownKey(name, slices.Sorted(maps.Keys(known))))
		}
	}
}

// indexEntries returns the values of a mapping by key. The library takes quadratic
// time, so it decodes only a mapping with <<, a duplicate key or a key that is not a string.
func indexEntries(n *yaml.Node) (map[string]yaml.Node, error) {
	entries := make(map[string]yaml.Node, len(n.Content)/2)
	for pair := range slices.Chunk(n.Content, 2) {
		if _, isDuplicate := entries[pair[0].Value]; isDuplicate || pair[0].Kind != yaml.ScalarNode || pair[0].ShortTag() != "!!str" || pair[0].Value == "<<" {
			clear(entries)
			err := n.Decode(&entries)
			return entries, err
		}
		entries[pair[0].Value] = *pair[1]
	}
	return entries, nil
}

func indexFields(v reflect.Value) map[string]reflect.Value {
	if v.Kind() != reflect.Struct {
		return nil
	}
	known := map[string]reflect.Value{}
	for field, value := range v.Fields() {
		if name := field.Tag.Get("yaml"); name != "" {
			known[name] = value
		}
	}
	return known
}
