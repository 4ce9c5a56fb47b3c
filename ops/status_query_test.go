package ops_test

import (
	"strings"
	"testing"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/ops"
)

func TestQueryStatusFiltersAndPages(t *testing.T) {
	f := newManualFixture(t, newMemoryStore(t), ops.WithRoutes(func() ops.Routes {
		return ops.Routes{Sources: map[string][]string{"shop": nil, "bank": nil}, Destinations: map[string]string{"billing": "shop", "ledger": "bank", "mailer": "shop"}}
	}))
	f.receiveInvoices("pending")
	appendDelivery(t, f.Fixture, driver.NewDelivery{Destination: "mailer", State: driver.Dead})
	for expected, query := range map[string]ops.StatusQuery{
		"bank shop billing ledger mailer dead":     {},
		"bank billing | shop ledger | mailer dead": {Limit: 1},
		"bank shop billing ledger | mailer dead":   {Limit: 2},
		"bank billing":                             {Name: "b*"},
		"shop billing | mailer dead":               {Source: "shop", Limit: 1},
		"mailer dead":                              {Only: ops.WithProblems, Limit: 1},
		"billing":                                  {Only: ops.WithWork},
		"":                                         {Only: ops.WithWork, Source: "bank"},
	} {
		var words []string
		for {
			page := inboxtest.Must(f.QueryStatus(t.Context(), query))
			for _, source := range page.Sources {
				words = append(words, source.Name)
			}
			for _, destination := range page.Destinations {
				words = append(words, destination.Name)
			}
			for _, problem := range page.Problems {
				words = append(words, string(problem.Kind))
			}
			if query.Cursor = page.Next; page.Next == "" {
				break
			}
			words = append(words, "|")
		}
		inboxtest.RequireEqual(t, "pages", strings.Join(words, " "), expected)
	}
}
