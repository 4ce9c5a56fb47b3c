package remote_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/internal/remote"
	"github.com/go-hookwell/hookwell/internal/testutil/pgtest"
	"github.com/go-hookwell/hookwell/postgres"
	"github.com/go-hookwell/hookwell/sqlite"
)

// runOnBothStores gives test a function that opens another connection to one database.
func runOnBothStores(t *testing.T, test func(t *testing.T, openStore func() inbox.Store)) {
	t.Run("sqlite", func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "hookwell.db")
		test(t, func() inbox.Store {
			store := must(sqlite.Open(t.Context(), path))
			t.Cleanup(func() { _ = store.Close() })
			return store
		})
	})
	t.Run("postgres", func(t *testing.T) {
		databaseURL := pgtest.URL(t)
		test(t, func() inbox.Store {
			store := must(postgres.Open(t.Context(), databaseURL))
			t.Cleanup(func() { _ = store.Close() })
			return store
		})
	})
}

func startInstance(p *mockProvider, store inbox.Store) (*inbox.Inbox, *hookwell.Source) {
	source := p.newSource()
	return must(inbox.New(inbox.Config{Store: store, Sources: []*hookwell.Source{source}, Logger: slog.New(slog.DiscardHandler)})), source
}

func assertStatus(t *testing.T, handler http.Handler, r *http.Request, expected int) {
	t.Helper()
	w := httptest.NewRecorder()
	handler.ServeHTTP(w, r)
	if w.Code != expected {
		t.Errorf("status is %d, expected %d", w.Code, expected)
	}
}

func TestVerifiedKeyPersistsAcrossReloadsRestartsAndInstances(t *testing.T) {
	runOnBothStores(t, func(t *testing.T, openStore func() inbox.Store) {
		firstStore, secondStore := openStore(), openStore()
		for _, s := range listFetchingSchemes() {
			t.Run(s.name, func(t *testing.T) {
				p := s.newProvider(t)
				p.handler = respondUnavailable
				first, _ := startInstance(p, firstStore)
				second, _ := startInstance(p, secondStore)
				assertStatus(t, second, s.newRequest("real", p.clock.Now()), http.StatusServiceUnavailable)
				p.handler = s.serveKey
				assertStatus(t, first, s.newRequest("real", p.clock.Now()), http.StatusOK)

				p.handler = respondUnavailable
				p.clock.Advance(2 * time.Hour)
				if err := first.Reconfigure([]*hookwell.Source{p.newSource()}, nil, inbox.Retention{}); err != nil {
					t.Fatal(err)
				}
				restarted, _ := startInstance(p, openStore())
				for _, instance := range []*inbox.Inbox{first, second, restarted} {
					assertStatus(t, instance, s.newRequest("real", p.clock.Now()), http.StatusOK)
				}
			})
		}
	})
}

func TestConcurrentInstancesKeepEveryKey(t *testing.T) {
	runOnBothStores(t, func(t *testing.T, openStore func() inbox.Store) {
		s := getFetchingScheme("sns")
		p := s.newProvider(t)
		keyIDs := []string{"a", "b", "c"}
		var group sync.WaitGroup
		for _, keyID := range keyIDs {
			_, source := startInstance(p, openStore())
			group.Go(func() { assertRead(t, source, s.newRequest(keyID, p.clock.Now()), "") })
		}
		group.Wait()
		_, source := startInstance(p, openStore())
		for _, keyID := range keyIDs {
			assertRead(t, source, s.newRequest(keyID, p.clock.Now()), "")
		}
		p.assertFetchCount(len(keyIDs))
	})
}

// instrumentedStore counts metadata calls, and fails them while err is set.
type instrumentedStore struct {
	inbox.Store
	readCount, writeCount int
	err                   error
}

func (s *instrumentedStore) ListMetadata(ctx context.Context) (map[string]string, error) {
	if s.readCount++; s.err != nil {
		return nil, s.err
	}
	return s.Store.ListMetadata(ctx)
}

func (s *instrumentedStore) CompareAndSwapMetadata(ctx context.Context, name, old, value string) (bool, error) {
	s.writeCount++
	return s.Store.CompareAndSwapMetadata(ctx, name, old, value)
}

func TestStoreAccessIsBounded(t *testing.T) {
	p, store := newSNSProvider(t), &instrumentedStore{Store: hookwelltest.NewStore(t)}
	_, source := startInstance(p, store)
	valid := newSNSMessage(nil)
	send := func(message fields, index int, expected hookwell.Reason) {
		certificateURL := fmt.Sprintf("https://sns.us-east-1.amazonaws.com/%d.pem", index)
		assertRead(t, source, newRequest("/", encodeJSON(mergeFields(message, fields{"SigningCertURL": certificateURL}))), expected)
	}
	for i := range 20 {
		send(mergeFields(valid, fields{"Message": "forged"}), i, hookwell.ReasonSignatureMismatch)
	}
	if store.readCount != 1 || store.writeCount != 0 {
		t.Errorf("forged requests caused %d reads and %d writes, expected 1 and 0", store.readCount, store.writeCount)
	}
	for range 20 {
		p.clock.Advance(time.Minute)
		send(valid, 0, "")
	}
	if store.writeCount != 1 {
		t.Errorf("one key caused %d writes, expected 1", store.writeCount)
	}
	for i := range remote.MaxKeyCount + 5 {
		send(valid, i, "")
	}
	var keys fields
	if err := json.Unmarshal([]byte(must(store.ListMetadata(t.Context()))["provider_keys/sns"]), &keys); err != nil || len(keys) != remote.MaxKeyCount {
		t.Errorf("stored %d keys (%v), expected %d", len(keys), err, remote.MaxKeyCount)
	}
}

func TestKeyIsSavedAfterStoreErrorOrInvalidValue(t *testing.T) {
	p, store := newSNSProvider(t), &instrumentedStore{Store: hookwelltest.NewStore(t), err: errors.New("connection refused")}
	must(store.CompareAndSwapMetadata(t.Context(), "provider_keys/sns", "", "invalid"))
	_, source := startInstance(p, store)
	assertRead(t, source, newSNSRequest(nil), "")
	store.err = nil
	p.clock.Advance(time.Minute)
	assertRead(t, source, newSNSRequest(nil), "")
	_, restarted := startInstance(p, store)
	assertRead(t, restarted, newSNSRequest(nil), "")
	p.assertFetchCount(1)
}

func TestWithdrawnKeyIsDeletedFromStore(t *testing.T) {
	s, store := getFetchingScheme("plaid"), hookwelltest.NewStore(t)
	p := s.newProvider(t)
	_, source := startInstance(p, store)
	assertRead(t, source, s.newRequest("real", p.clock.Now()), "")
	p.clock.Advance(2 * time.Hour)
	p.handler = func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"error_code":"INVALID_WEBHOOK_VERIFICATION_KEY_ID"}`, http.StatusBadRequest)
	}
	assertRead(t, source, s.newRequest("real", p.clock.Now()), hookwell.ReasonSignatureMismatch)
	p.handler = respondUnavailable
	_, restarted := startInstance(p, store)
	assertRead(t, restarted, s.newRequest("real", p.clock.Now()), hookwell.ReasonKeyUnavailable)
}
