package forward_test

import (
	"log"
	"os"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/forward"
	"github.com/go-hookwell/hookwell/inbox"
)

// The application at the URL continues to verify Stripe's signature, with the same secret.
func ExampleNew() {
	payments, err := hookwell.NewSource(hookwell.SourceConfig{
		Name: "payments", Scheme: "stripe", Secrets: []string{os.Getenv("STRIPE_SECRET")},
	})
	if err != nil {
		log.Fatal(err)
	}
	toApp, err := forward.New(forward.Config{URL: "http://127.0.0.1:3000/stripe", Source: payments})
	if err != nil {
		log.Fatal(err)
	}
	_ = inbox.Config{
		Sources:      []*hookwell.Source{payments},
		Destinations: []inbox.Destination{{Name: "app", Source: "payments", Handler: toApp}},
	}
}
