package inbox_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/ops"
	"github.com/go-hookwell/hookwell/sqlite"
)

type InvoiceEvent struct {
	Data struct {
		Object struct {
			Customer   string `json:"customer"`
			AmountPaid int64  `json:"amount_paid"`
		} `json:"object"`
	} `json:"data"`
}

func exitOnError(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// setUp simulates an application's startup, which would call sqlite.Open or postgres.Open.
func setUp() (context.Context, *sqlite.Store, *hookwell.Source) {
	ctx := context.Background()
	store, err := sqlite.OpenMemory(ctx, sqlite.TxLimit(time.Minute))
	exitOnError(err)
	secret, _, err := hookwell.GenerateSecret(hookwell.SourceConfig{Scheme: "stripe"})
	exitOnError(err)
	payments, err := hookwell.NewSource(hookwell.SourceConfig{Name: "payments", Scheme: "stripe", Secrets: []string{secret}})
	exitOnError(err)
	return ctx, store, payments
}

// sendWebhook simulates the provider.
func sendWebhook(handler http.Handler, payments *hookwell.Source, id, eventType string) {
	request, err := payments.Sign(payments.Sample(id, eventType), "https://example.com/webhooks/payments")
	exitOnError(err)
	handler.ServeHTTP(httptest.NewRecorder(), request)
}

func Example() {
	ctx, store, payments := setUp()
	defer store.Close()

	box, err := inbox.New(inbox.Config{
		Store:   store,
		Sources: []*hookwell.Source{payments},
		Destinations: []inbox.Destination{{
			Name: "billing", Source: "payments", Types: []string{"invoice.*"},
			Handler: inbox.JSON(func(_ context.Context, e inbox.Event, body InvoiceEvent) error {
				fmt.Println(e.ID, body.Data.Object.Customer, body.Data.Object.AmountPaid)
				return nil
			}),
		}},
	})
	exitOnError(err)
	mux := http.NewServeMux()
	mux.Handle("/webhooks/", box)

	sendWebhook(mux, payments, "evt_1", "invoice.paid")
	sendWebhook(mux, payments, "evt_1", "invoice.paid")
	exitOnError(box.Drain(ctx)) // A server calls Run.
	// Output: evt_1 cus_77 4200
}

func ExampleInbox_Receive() {
	_, store, payments := setUp()
	defer store.Close()
	box, err := inbox.New(inbox.Config{Store: store, Sources: []*hookwell.Source{payments}})
	exitOnError(err)

	handler := payments.Handler(func(w http.ResponseWriter, r *http.Request, e hookwell.Event) {
		isNew, err := box.Receive(r.Context(), payments, e)
		if refusal, ok := errors.AsType[*hookwell.Refusal](err); ok {
			payments.Refuse(w, refusal.Reason)
		} else if err != nil {
			http.Error(w, "not stored", http.StatusServiceUnavailable)
		} else {
			fmt.Println(e.ID, "is new:", isNew)
			payments.Acknowledge(w, e)
		}
	})

	sendWebhook(handler, payments, "evt_1", "invoice.paid")
	sendWebhook(handler, payments, "evt_1", "invoice.paid")
	// Output:
	// evt_1 is new: true
	// evt_1 is new: false
}

func ExampleRetryAfter() {
	ctx, store, payments := setUp()
	defer store.Close()
	accounts := map[string]bool{}

	handler := inbox.JSON(func(_ context.Context, e inbox.Event, body InvoiceEvent) error {
		customer := body.Data.Object.Customer
		if customer == "" {
			return inbox.Permanent(errors.New("the invoice has no customer"))
		}
		if !accounts[customer] { // The webhook can arrive before the application's own write.
			return inbox.RetryAfter(time.Minute, errors.New("no such account yet"))
		}
		fmt.Println("credited at attempt", e.Attempt)
		return nil
	})

	clock := hookwelltest.NewClock()
	box, err := inbox.New(inbox.Config{
		Store: store, Sources: []*hookwell.Source{payments}, Clock: clock,
		Destinations: []inbox.Destination{{Name: "billing", Source: "payments", Handler: handler}},
	})
	exitOnError(err)
	sendWebhook(box, payments, "evt_1", "invoice.paid")
	exitOnError(box.Drain(ctx))
	accounts["cus_77"] = true
	clock.Advance(time.Minute)
	exitOnError(box.Drain(ctx))
	// Output: credited at attempt 2
}

func ExampleDestination() {
	ctx, store, payments := setUp()
	defer store.Close()
	syncCustomer := func(_ context.Context, e inbox.Event) error {
		fmt.Println("synced after", e.ID)
		return nil
	}

	crm := inbox.Destination{
		Name: "crm", Source: "payments", Handler: syncCustomer,
		Types:       []string{"customer.*", "invoice.*"},
		When:        func(e inbox.Event) (bool, error) { return e.Type != "invoice.upcoming", nil },
		OrderBy:     inbox.Field("data.object.customer"),
		Debounce:    10 * time.Second,
		Concurrency: 4,
		Rate:        inbox.Rate{N: 20, Per: time.Second},
		Retry:       inbox.Retry{Attempts: 10, Max: time.Hour},
	}

	clock := hookwelltest.NewClock()
	box, err := inbox.New(inbox.Config{Store: store, Sources: []*hookwell.Source{payments}, Destinations: []inbox.Destination{crm}, Clock: clock})
	exitOnError(err)
	sendWebhook(box, payments, "evt_1", "invoice.created")
	sendWebhook(box, payments, "evt_2", "invoice.paid")
	sendWebhook(box, payments, "evt_3", "invoice.upcoming")
	clock.Advance(10 * time.Second)
	exitOnError(box.Drain(ctx))
	// Output: synced after evt_2
}

func ExampleJSONInTx() {
	ctx, store, payments := setUp()
	defer store.Close()
	_, err := store.DB().ExecContext(ctx, `CREATE TABLE credits (customer TEXT, amount INTEGER)`)
	exitOnError(err)

	credit := inbox.JSONInTx(store, func(ctx context.Context, tx *sql.Tx, _ inbox.Event, body InvoiceEvent) error {
		invoice := body.Data.Object
		_, err := tx.ExecContext(ctx, `INSERT INTO credits VALUES ($1, $2)`, invoice.Customer, invoice.AmountPaid)
		return err
	})

	box, err := inbox.New(inbox.Config{
		Store: store, Sources: []*hookwell.Source{payments},
		Destinations: []inbox.Destination{{Name: "ledger", Source: "payments", Handler: credit}},
	})
	exitOnError(err)
	for _, id := range []string{"evt_1", "evt_1", "evt_2"} {
		sendWebhook(box, payments, id, "invoice.paid")
	}
	exitOnError(box.Drain(ctx))
	var balance int64
	exitOnError(store.DB().QueryRowContext(ctx, `SELECT sum(amount) FROM credits`).Scan(&balance))
	fmt.Println(balance)
	// Output: 8400
}

func Example_replay() {
	ctx, store, payments := setUp()
	defer store.Close()
	failure := inbox.Permanent(errors.New("unknown currency"))
	box, err := inbox.New(inbox.Config{
		Store: store, Sources: []*hookwell.Source{payments},
		Destinations: []inbox.Destination{{
			Name: "billing", Source: "payments", Handler: func(context.Context, inbox.Event) error { return failure },
		}},
	})
	exitOnError(err)
	sendWebhook(box, payments, "evt_1", "invoice.paid")
	exitOnError(box.Drain(ctx))
	failure = nil

	operator := ops.New(store)
	dead := ops.Filter{Source: "payments", State: ops.Dead}
	page, err := operator.List(ctx, dead, ops.Paging{})
	exitOnError(err)
	for _, e := range page.Events {
		fmt.Printf("%q is %s\n", e.EventID, e.State)
	}
	result, err := operator.Replay(ctx, dead, ops.Action{})

	exitOnError(err)
	exitOnError(box.Drain(ctx))
	e, err := operator.Get(ctx, "evt_1")
	exitOnError(err)
	fmt.Println(result.Changed, "replayed, and now", e.State)
	// Output:
	// "evt_1" is dead
	// 1 replayed, and now done
}
