package inbox_test

import (
	"errors"
	"testing"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
)

func TestTypePatternValidation(t *testing.T) {
	sources := []*hookwell.Source{hookwelltest.NewSource(t, hookwell.SourceConfig{Name: "pay", Scheme: "standard"})}
	checkTypes := func(types ...string) error {
		return inbox.Check(sources, []inbox.Destination{{Name: "app", Source: "pay", Handler: inboxtest.NewHandler(nil), Types: types}})
	}
	inboxtest.RequireNoError(t, checkTypes("*", "invoice.*", "*.paid", "Push Hook", "transfers#state-change", "orders/*", "/deploy", "$identify", "zen:event-type:*"))
	for _, pattern := range []string{
		"", "!x", "-x", "not x", " x", "x\n", "x\u200b", "^invoice", "paid$", ".*", "invoice.+", `invoice\..*`, "/invoice/",
		"a|b", "a,b", "invoice.{paid,voided}", "v[12].*", "invoice.pai?", "invoice.#", "invoice.>", "invoice.%",
	} {
		err := checkTypes("valid", pattern)
		if configErr, ok := errors.AsType[*hookwell.ConfigError](err); !ok || configErr.Field != "Types[1]" {
			t.Errorf("pattern %q: error %v, expected a ConfigError for Types[1]", pattern, err)
		}
	}
}

func TestRetryErrorNamesSubfield(t *testing.T) {
	sources := []*hookwell.Source{hookwelltest.NewSource(t, hookwell.SourceConfig{Name: "pay", Scheme: "standard"})}
	for retry, expected := range map[inbox.Retry]string{
		{Attempts: -1}: "Retry.Attempts", {Initial: -1}: "Retry.Initial", {Max: -1}: "Retry.Max", {Initial: 2, Max: 1}: "Retry.Max",
	} {
		err := inbox.Check(sources, []inbox.Destination{{Name: "app", Source: "pay", Handler: inboxtest.NewHandler(nil), Retry: retry}})
		if configErr, ok := errors.AsType[*hookwell.ConfigError](err); !ok || configErr.Field != expected {
			t.Errorf("%+v: error %v, expected a ConfigError for %s", retry, err, expected)
		}
	}
}
