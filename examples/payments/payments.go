package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/inbox"
)

type invoiceEvent struct {
	Data struct {
		Object struct {
			Customer   string `json:"customer"`
			AmountPaid int64  `json:"amount_paid"`
		} `json:"object"`
	} `json:"data"`
}

type receipt struct {
	// Key lets the mail service deduplicate a receipt that is sent again after a crash.
	Key      string
	Customer string
	Amount   int64
}

type mailer func(context.Context, receipt) error

// newConfig omits the store, so that tests can use an in-memory one.
func newConfig(secret string, mail mailer) (inbox.Config, error) {
	payments, err := hookwell.NewSource(hookwell.SourceConfig{
		Name: "payments", Scheme: "stripe", Header: "X-Signature",
		Secrets: []string{secret}, Validate: validateEvent,
	})
	if err != nil {
		return inbox.Config{}, fmt.Errorf("check PAYMENTS_SECRET: %w", err)
	}
	return inbox.Config{
		Sources: []*hookwell.Source{payments},
		Destinations: []inbox.Destination{{
			Name: "receipts", Source: "payments", Types: []string{"invoice.paid"},
			Handler: inbox.JSON(func(ctx context.Context, e inbox.Event, body invoiceEvent) error {
				invoice := body.Data.Object
				if invoice.Customer == "" {
					return inbox.Permanent(errors.New("the invoice has no customer"))
				}
				return mail(ctx, receipt{Key: e.IdempotencyKey, Customer: invoice.Customer, Amount: invoice.AmountPaid})
			}),
		}},
	}, nil
}

// validateEvent requires only the fields that every event has. It lists no types: a provider adds
// them without notice, and disables an endpoint that keeps rejecting events.
func validateEvent(e hookwell.Event) error {
	if e.ID == "" || e.Type == "" {
		return errors.New("an event needs an ID and a type")
	}
	return nil
}
