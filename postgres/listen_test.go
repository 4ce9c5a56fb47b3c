package postgres_test

import (
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/internal/testutil/pgtest"
	"github.com/go-hookwell/hookwell/postgres"
)

// startListener counts a store's wake-ups, and returns once it is listening.
func startListener(t *testing.T, store *postgres.Store) *atomic.Int64 {
	var (
		wakeCount atomic.Int64
		running   sync.WaitGroup
	)
	running.Go(func() { store.Listen(t.Context(), func([]string) { wakeCount.Add(1) }) })
	t.Cleanup(running.Wait)
	inboxtest.WaitUntil(t, "the listener subscribes", func() bool { return wakeCount.Load() > 0 })
	return &wakeCount
}

func TestListenerReceivesOtherInstancesNotifications(t *testing.T) {
	url := pgtest.BouncerURL(t)
	wakeCount := startListener(t, openStore(t, pgtest.DirectURL(t, url)))
	appendRecords(t, openStore(t, url), newRecords(1, 0))
	inboxtest.WaitUntil(t, "the notification arrives", func() bool { return wakeCount.Load() == 2 })
}

func TestPollingDeliversBehindPgBouncer(t *testing.T) {
	url := pgtest.BouncerURL(t)
	destinations := []inbox.Destination{{Handler: new(callCounter).handle}}
	startInstance(t, inbox.Config{Store: openStore(t, url), Destinations: destinations})
	receiver := startInstance(t, inbox.Config{Store: openStore(t, url), Destinations: destinations, ReceiveOnly: true})
	for i := range 2 {
		receiver.sendExpectingSuccess(strconv.Itoa(i))
		inboxtest.WaitUntil(t, "the delivery is done", func() bool { return countRows(t, url, "deliveries WHERE state = {done}") == i+1 })
	}
}

func TestListenerIgnoresApplicationNotificationHook(t *testing.T) {
	url := pgtest.URL(t)
	var hookCallCount atomic.Int64
	wakeCount := startListener(t, openWithPool(t, url, func(c *pgxpool.Config) {
		c.ConnConfig.OnNotification = func(*pgconn.PgConn, *pgconn.Notification) { hookCallCount.Add(1) }
	}))
	appendRecords(t, openStore(t, url), newRecords(1, 0))
	inboxtest.WaitUntil(t, "the notification arrives", func() bool { return wakeCount.Load()+hookCallCount.Load() == 2 })
	inboxtest.RequireEqual(t, "notifications that the application got", hookCallCount.Load(), 0)
}
