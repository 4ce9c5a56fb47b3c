package postgres_test

import (
	"context"
	"crypto/rand"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/sqlstore"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/internal/testutil/pgtest"
)

// asyncCommitSettings makes a crash lose whatever was committed without waiting for the WAL.
var asyncCommitSettings = []string{"synchronous_commit = off", "wal_writer_delay = 10s"}

func startCluster(t *testing.T, settings ...string) *pgtest.Cluster {
	if testing.Short() {
		t.Skip("it starts a server of its own")
	}
	t.Parallel()
	return pgtest.NewCluster(t, settings...)
}

// loadGenerator sends events to two instances that write them to a ledger, while a test injects database faults.
type loadGenerator struct {
	t                     *testing.T
	instances             []instance
	acknowledged          sync.Map
	accepted, unavailable atomic.Int64
	stop                  func()
}

func startLoad(t *testing.T, url string) *loadGenerator {
	pgtest.Exec(t, url, `CREATE TABLE ledger (event text)`)
	load := &loadGenerator{t: t}
	for range 2 {
		store := openStore(t, url)
		load.instances = append(load.instances, startInstance(t, inbox.Config{
			Store: store, Lease: 2 * time.Second,
			Destinations: []inbox.Destination{{
				Retry: inbox.Retry{Attempts: 1000, Initial: 100 * time.Millisecond, Max: 200 * time.Millisecond},
				Handler: inbox.InTx(store, func(ctx context.Context, tx pgx.Tx, e inbox.Event) error {
					_, err := tx.Exec(ctx, `INSERT INTO ledger VALUES ($1)`, e.ID)
					return err
				}),
			}},
		}))
	}
	ctx, cancel := context.WithCancel(t.Context())
	var senders sync.WaitGroup
	for sender := range 8 {
		senders.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
				load.send(load.instances[sender%2])
			}
		})
	}
	load.stop = func() { cancel(); senders.Wait() }
	t.Cleanup(load.stop)
	load.waitForAccepted()
	return load
}

func (load *loadGenerator) send(to instance) {
	id := rand.Text()
	switch status := to.send(id); status {
	case http.StatusNoContent:
		load.acknowledged.Store(id, true)
		load.accepted.Add(1)
	case http.StatusServiceUnavailable:
		load.unavailable.Add(1)
	default:
		load.t.Errorf("a sender got status %d", status)
	}
}

func (load *loadGenerator) waitForAccepted() {
	before := load.accepted.Load()
	inboxtest.WaitUntil(load.t, "events are accepted", func() bool { return load.accepted.Load() > before+100 })
}

func (load *loadGenerator) waitForUnavailable() {
	before := load.unavailable.Load()
	inboxtest.WaitUntil(load.t, "senders get 503", func() bool { return load.unavailable.Load() > before+20 })
}

// verifyLedger stops the load, and expects each acknowledged event in the ledger exactly once.
func (load *loadGenerator) verifyLedger(url string) {
	t := load.t
	load.waitForAccepted()
	load.stop()
	for _, i := range load.instances {
		i.sendExpectingSuccess(rand.Text())
	}
	inboxtest.WaitUntil(t, "all deliveries end", func() bool {
		return pgtest.QueryValue[bool](t, url, sqlstore.ExpandStates(`SELECT NOT EXISTS (SELECT FROM hookwell.hookwell_deliveries WHERE state <> {done})`))
	})
	var ids []string
	for id := range load.acknowledged.Range {
		ids = append(ids, id.(string))
	}
	inboxtest.RequireEqual(t, "acknowledged events in the ledger", pgtest.QueryValue[int](t, url, `SELECT count(DISTINCT event) FROM ledger WHERE event = ANY($1)`, ids), len(ids))
	inboxtest.RequireEqual(t, "duplicate entries", pgtest.QueryValue[int](t, url, `SELECT count(*) - count(DISTINCT event) FROM ledger`), 0)
	for _, i := range load.instances {
		if lines := i.logLines.Load(); lines > 100 {
			t.Errorf("the outage made an instance log %d lines", lines)
		}
	}
}

func TestRecoversFromCrashUnderLoad(t *testing.T) {
	server := startCluster(t, asyncCommitSettings...)
	load := startLoad(t, server.URL())
	wakeCount := startListener(t, openStore(t, server.URL()))
	server.Crash()
	load.waitForUnavailable()
	before := wakeCount.Load()
	server.Start()
	inboxtest.WaitUntil(t, "notifications resume", func() bool { return wakeCount.Load() > before+2 })
	load.verifyLedger(server.URL())
}

func TestRecoversFromReadOnlyModeUnderLoad(t *testing.T) {
	server := startCluster(t)
	load := startLoad(t, server.URL())
	server.Set("default_transaction_read_only", "on")
	load.waitForUnavailable()
	server.Set("default_transaction_read_only", "off")
	load.verifyLedger(server.URL())
}

func TestRecoversFromFailoverUnderLoad(t *testing.T) {
	primary := startCluster(t, asyncCommitSettings...)
	standby := primary.StartStandby()
	// The standby is listed first and accepts connections, but the store must skip it.
	inboxtest.RequireEqual(t, "duplicate", appendRecords(t, openStore(t, standby.URL(primary)), newRecords(1, 0))[0].Duplicate, false)
	pgtest.Exec(t, primary.URL(), `DELETE FROM hookwell.hookwell_deliveries`)

	load := startLoad(t, primary.URL(standby))
	primary.Crash()
	load.waitForUnavailable()
	standby.Promote()
	load.verifyLedger(standby.URL())
}

func TestAppendRequiresStandbyConfirmation(t *testing.T) {
	primary := startCluster(t, "client_min_messages = error")
	standby := primary.StartStandby()
	url := primary.URL()
	store := openStore(t, url)
	standby.Crash()
	batches := [][]driver.Record{newRecords(1, 0), newRecords(2, 0), newRecords(2, 1)}
	for _, records := range batches {
		// The first attempt commits only on the primary, so the second is a duplicate.
		for range 2 {
			result := make(chan error, 1)
			go func() {
				_, err := store.Append(t.Context(), time.Time{}, records)
				result <- err
			}()
			inboxtest.WaitUntil(t, "the commit waits for the standby", func() bool {
				return len(result) > 0 || pgtest.QueryValue[bool](t, url,
					`SELECT count(pg_cancel_backend(pid)) > 0 FROM pg_stat_activity WHERE wait_event = 'SyncRep' AND query NOT LIKE '%pg_notify%'`)
			})
			if err := <-result; err == nil || !strings.Contains(err.Error(), "standby") {
				t.Fatalf("got error %v, expected one about the standby", err)
			}
		}
	}
	standby.Start()
	for _, records := range batches {
		inboxtest.RequireEqual(t, "duplicate", appendRecords(t, store, records)[0].Duplicate, true)
	}
	primary.Crash()
	standby.Promote()
	inboxtest.RequireEqual(t, "events on the standby", pgtest.QueryValue[int](t, standby.URL(), `SELECT count(*) FROM hookwell.hookwell_events`), 5)
}

func TestEnforcesSynchronousCommit(t *testing.T) {
	for setting, expected := range map[string]string{"off": "on", "local": "on", "remote_apply": "remote_apply"} {
		url := pgtest.URL(t)
		unsafeURL := pgtest.WithParameter(t, pgtest.WithParameter(t, url, "synchronous_commit", setting), "default_transaction_isolation", "serializable")
		store := openWithPool(t, unsafeURL)
		pgtest.Exec(t, url, `
			CREATE TABLE seen (settings text);
			CREATE FUNCTION record_settings() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
				INSERT INTO seen VALUES (current_setting('synchronous_commit') || ', ' || current_setting('transaction_isolation'));
				RETURN NULL;
			END $$;
			CREATE CONSTRAINT TRIGGER record_settings AFTER INSERT OR UPDATE ON hookwell_deliveries INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION record_settings()`)
		appendRecords(t, store, newRecords(1, 0))
		claim := completeAndClaim(t, store, nil, 1)[0]
		inboxtest.RequireNoError(t, store.Transact(t.Context(), func(context.Context, pgx.Tx) error { return nil },
			func() (time.Time, driver.Result) { return time.Time{}, newDoneResult(claim) }))
		inboxtest.RequireEqual(t, "commits with "+expected, pgtest.QueryValue[int](t, url, `SELECT count(*) FROM seen WHERE settings = $1`, expected+", read committed"), 3)

		var after string
		inboxtest.RequireNoError(t, store.Pool().QueryRow(t.Context(), `SHOW synchronous_commit`).Scan(&after))
		inboxtest.RequireEqual(t, "the application's own setting", after, setting)
	}
}
