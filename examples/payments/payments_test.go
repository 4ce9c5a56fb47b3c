package main

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
	"github.com/go-hookwell/hookwell/ops"
)

func newService(t *testing.T, mail mailer) (*hookwelltest.Inbox, *hookwell.Source) {
	config, err := newConfig(hookwelltest.Secret(t, "stripe"), mail)
	if err != nil {
		t.Fatal(err)
	}
	return hookwelltest.NewInbox(t, config), config.Sources[0]
}

func TestDuplicateSendsOneReceipt(t *testing.T) {
	var sent []receipt
	box, payments := newService(t, func(_ context.Context, r receipt) error {
		sent = append(sent, r)
		return nil
	})
	paid := hookwell.Event{Body: []byte(`{"id":"evt_1","type":"invoice.paid","data":{"object":{"customer":"cus_1","amount_paid":500}}}`)}
	box.Post(payments, paid)
	box.Drain()
	box.Post(payments, paid)
	box.Drain()

	if len(box.Events()) != 1 || len(sent) != 1 || sent[0].Customer != "cus_1" || sent[0].Amount != 500 {
		t.Fatalf("stored %+v, and sent %+v", box.Events(), sent)
	}
}

func TestRetryKeepsIdempotencyKey(t *testing.T) {
	var keys []string
	box, payments := newService(t, func(_ context.Context, r receipt) error {
		if keys = append(keys, r.Key); len(keys) < 3 {
			return errors.New("the mail service is down")
		}
		return nil
	})
	box.Post(payments, hookwell.Event{ID: "evt_1", Type: "invoice.paid"})
	box.Drain()
	if got := box.Event("evt_1"); got.State != ops.Pending || got.Deliveries[0].Attempts[0].Error != "the mail service is down" {
		t.Fatalf("after the failure: %+v", got.Deliveries)
	}

	box.Advance(time.Minute)
	if got := box.Event("evt_1"); got.State != ops.Done || len(keys) != 3 || keys[2] != keys[0] {
		t.Fatalf("after the retries: %s, with the keys %q", got.State, keys)
	}
}

func TestUnknownTypeIsUnroutedAndInvalidInvoiceIsDead(t *testing.T) {
	box, payments := newService(t, func(context.Context, receipt) error {
		t.Error("a receipt was sent")
		return nil
	})
	box.Post(payments, hookwell.Event{Body: []byte(`{"id":"new","type":"brand.new","data":"any shape"}`)})
	box.Post(payments, hookwell.Event{Body: []byte(`{"id":"bad","type":"invoice.paid"}`)})
	box.Drain()
	if unknown, bad := box.Event("new").State, box.Event("bad").State; unknown != ops.Unrouted || bad != ops.Dead {
		t.Fatalf("the unknown type is %s, and the bad invoice %s", unknown, bad)
	}
}

func TestRejectedRequestIsNotStored(t *testing.T) {
	box, payments := newService(t, nil)
	otherSource := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: "stripe", Header: "X-Signature"})
	for _, c := range []struct {
		signer *hookwell.Source
		body   string
		status int
	}{
		{otherSource, `{"id":"evt_1","type":"invoice.paid"}`, http.StatusUnauthorized},
		{otherSource, `not JSON`, http.StatusUnauthorized},
		{payments, `not JSON`, http.StatusBadRequest},
		{payments, `{"id":"evt_1"}`, http.StatusUnprocessableEntity},
	} {
		w := httptest.NewRecorder()
		box.ServeHTTP(w, hookwelltest.Request(t, c.signer, "/webhooks/payments", hookwell.Event{Body: []byte(c.body)}))
		if w.Code != c.status {
			t.Errorf("%s got %d, expected %d", c.body, w.Code, c.status)
		}
	}
	if events := box.Events(); len(events) != 0 {
		t.Errorf("stored %+v", events)
	}
}

func TestMissingSecretFailsStartup(t *testing.T) {
	if _, err := newConfig("", nil); err == nil || !strings.Contains(err.Error(), "PAYMENTS_SECRET") {
		t.Fatalf("got %v", err)
	}
}

func TestServesHTTPAndShutsDownGracefully(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	secret, flaky := hookwelltest.Secret(t, "stripe"), newFlakyMailer()
	path, stopped := filepath.Join(t.TempDir(), "payments.db"), make(chan error)
	go func() {
		stopped <- runServer(ctx, listener, path, secret, func(ctx context.Context, r receipt) error {
			err := flaky(ctx, r)
			if err == nil {
				stop()
			}
			return err
		})
	}()

	provider := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: "stripe", Header: "X-Signature", Secrets: []string{secret}})
	response, err := http.DefaultClient.Do(hookwelltest.Request(t, provider, "http://"+listener.Addr().String()+"/webhooks/payments", hookwell.Event{}))
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
	if err := <-stopped; err != nil || response.StatusCode != http.StatusNoContent || !errors.Is(ctx.Err(), context.Canceled) {
		t.Fatalf("status %d, and the server stopped with %v after %v", response.StatusCode, err, ctx.Err())
	}
}
