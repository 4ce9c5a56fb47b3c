package postgres_test

import (
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/internal/testutil/pgtest"
)

func TestLargeClaimBehindBusyPgBouncer(t *testing.T) {
	const events = 4000 // Their IDs exceed maxPipelineBytes.
	url := pgtest.BouncerURL(t)
	appendRecords(t, openStore(t, url), newRecords(events, 0))

	config, err := pgx.ParseConfig(url)
	inboxtest.RequireNoError(t, err)
	delete(config.RuntimeParams, "search_path")
	otherClient, err := pgx.ConnectConfig(t.Context(), config)
	inboxtest.RequireNoError(t, err)
	defer otherClient.Close(t.Context())

	proxy := newTCPProxy(t, url)
	store := openStore(t, proxy.url)
	// The other client gets the most recently released server connection, and drops its unnamed statement.
	var busy sync.Mutex
	proxy.onTraffic.Store(new(func(int) {
		busy.Lock()
		defer busy.Unlock()
		if err := otherClient.PgConn().Exec(t.Context(), `SELECT`).Close(); err != nil {
			t.Error(err)
		}
	}))
	defer proxy.onTraffic.Store(nil)
	claims := completeAndClaim(t, store, nil, events)
	inboxtest.RequireEqual(t, "claims", len(claims), events)
	ids := make([]driver.EventID, len(claims))
	for i, claim := range claims {
		ids[i] = claim.Lease.Event
	}
	inboxtest.RequireEqual(t, "the last one's source", inboxtest.Must(store.LoadEvents(t.Context(), ids))[ids[events-1]].Source, "payments")
}
