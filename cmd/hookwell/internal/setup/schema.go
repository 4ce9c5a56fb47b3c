package setup

import (
	"bytes"
	"strings"

	"github.com/go-hookwell/hookwell/cmd/hookwell/internal/config"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/go-hookwell/hookwell"
)

// compileSchema compiles a JSON Schema file. It may refer to other files, but to nothing on the network.
func compileSchema(c *config.Config, key, file string) (func(hookwell.Event) error, error) {
	file = strings.TrimPrefix(file, "file:")
	text, err := c.ReadFile(key, file)
	if err != nil {
		return nil, err
	}
	doc, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err != nil {
		return nil, c.Errorf(key, "%s is not JSON: %w", file, err)
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource(c.ResolvePath(file), doc); err != nil {
		return nil, c.Errorf(key, "%w", err)
	}
	schema, err := compiler.Compile(c.ResolvePath(file))
	if err != nil {
		return nil, c.Errorf(key, "%w", err)
	}
	return func(e hookwell.Event) error {
		data, err := e.JSON()
		if err != nil {
			return err
		}
		body, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
		if err != nil {
			return err
		}
		return schema.Validate(body)
	}, nil
}
