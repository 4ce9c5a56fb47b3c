package setup

import (
	"cmp"
	"io"
	"path/filepath"

	"github.com/go-hookwell/hookwell/cmd/hookwell/internal/config"
	"github.com/go-hookwell/hookwell/cmd/hookwell/internal/expr"
	"github.com/go-hookwell/hookwell/command"
	"github.com/go-hookwell/hookwell/inbox"
)

// buildCommand returns no closer, because a command keeps nothing open between attempts.
func (s *Setup) buildCommand(out inbox.Destination) (inbox.Destination, io.Closer, error) {
	c := s.Config
	d, key := c.Destinations[out.Name], "destinations."+out.Name
	program := d.Command[0]
	if filepath.Base(program) != program {
		var err error
		if program, err = filepath.Abs(c.ResolvePath(program)); err != nil {
			return out, nil, c.Errorf(key+".command", "%w", err)
		}
	}
	commandConfig := command.Config{
		Args: append([]string{program}, d.Command[1:]...),
		Dir:  cmp.Or(c.ResolvePath(d.Dir), c.Dir()),
		Vars: map[string]func(inbox.Event) (string, error){},
	}
	var err error
	if commandConfig.Env, err = c.ReadValues(key+".env", d.Env); err != nil {
		return out, nil, err
	}
	for _, name := range config.SortKeys(c, key+".vars.", d.Vars) {
		value, err := expr.CompileText(d.Vars[name])
		if err != nil {
			return out, nil, c.Errorf(key+".vars."+name, "%w", err)
		}
		commandConfig.Vars[name] = value.EvalText
	}
	if out, err = command.New(out, commandConfig); err != nil {
		return out, nil, c.LocateError(key, err)
	}
	return out, nil, nil
}
