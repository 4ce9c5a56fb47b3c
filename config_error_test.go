package hookwell_test

import (
	"errors"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
)

func TestNewSourceErrorNamesItsField(t *testing.T) {
	type config = hookwell.SourceConfig
	for expected, invalidate := range map[string]func(*config){
		"Name":           func(c *config) { c.Name = "" },
		"MaxBody":        func(c *config) { c.MaxBody = -1 },
		"Scheme":         func(c *config) { c.Scheme = "strype" },
		"Mode":           func(c *config) { c.Mode = "other" },
		"Custom":         func(c *config) { c.Scheme, c.Custom = "", &hookwell.Scheme{Signature: "header.X", ID: "nowhere"} },
		"Methods":        func(c *config) { c.Methods = []string{"TRACE"} },
		"Tolerance":      func(c *config) { c.Tolerance = time.Hour },
		"Header":         func(c *config) { c.Header = "a b" },
		"ID":             func(c *config) { c.ID = "nowhere" },
		"Type":           func(c *config) { c.Type = "item.type" },
		"URL":            func(c *config) { c.Scheme = "twilio" },
		"Options[other]": func(c *config) { c.Options = map[string]string{"other": "a"} },
		"Secrets":        func(c *config) { c.Secrets = nil },
		"Secrets[1]":     func(c *config) { c.Secrets = append(c.Secrets, "short") },
	} {
		c := config{Name: "pay", Scheme: "stripe", Secrets: []string{hookwelltest.Secret(t, "stripe")}}
		invalidate(&c)
		_, err := hookwell.NewSource(c)
		if configErr, ok := errors.AsType[*hookwell.ConfigError](err); !ok || configErr.Field != expected {
			t.Errorf("error %v (%#v), expected a ConfigError for %s", err, configErr, expected)
		}
	}
}
