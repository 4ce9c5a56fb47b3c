package postgres

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/wait"
)

const (
	// notifyInterval is the minimum time between an instance's notifications.
	notifyInterval = 25 * time.Millisecond
	// listenCheckInterval is the idle time after which a listener checks its connection.
	listenCheckInterval = 30 * time.Second
	listenRetryDelay    = time.Second
	// maxNotifiedDestinations keeps a payload below the server's limit of 8000 bytes.
	maxNotifiedDestinations = 100
)

// notifier notifies other instances of new events. It runs outside the intake transaction, since a
// transaction that calls pg_notify holds a server-wide lock while it commits.
type notifier struct {
	id            string // identifies this instance's notifications
	pendingNotify chan struct{}
	close         func()

	mu           sync.Mutex
	destinations map[string]struct{} // with new deliveries since the last notification
}

func newNotifier(p *pool) *notifier {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	n := &notifier{id: rand.Text(), destinations: map[string]struct{}{}, pendingNotify: make(chan struct{}, 1), close: func() { cancel(); <-done }}
	go func() {
		defer close(done)
		for {
			select {
			case <-ctx.Done():
				return
			case <-n.pendingNotify:
			}
			n.notify(ctx, p)
			_ = wait.Sleep(ctx, notifyInterval)
		}
	}()
	return n
}

func (n *notifier) scheduleNotify(records []driver.Record, results []driver.AppendResult) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for i, record := range records {
		for _, d := range record.Deliveries {
			if d.State == driver.Ready && !results[i].Duplicate {
				n.destinations[d.Destination] = struct{}{}
			}
		}
	}
	if len(n.destinations) == 0 {
		return
	}
	select {
	case n.pendingNotify <- struct{}{}:
	default:
	}
}

func (n *notifier) notify(ctx context.Context, p *pool) {
	n.mu.Lock()
	names := slices.Collect(maps.Keys(n.destinations))
	clear(n.destinations)
	n.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	// If this fails, polling finds the events.
	_ = p.withConn(ctx, func(c *conn) error {
		// A payload is the sender's ID and destination names, separated by spaces.
		for chunk := range slices.Chunk(names, maxNotifiedDestinations) {
			c.queueExec(`SELECT pg_notify($1, $2)`, p.schema.getChannelName(), n.id+" "+strings.Join(chunk, " "))
		}
		return c.flush(ctx)
	})
}

// Listen implements driver.Listener. Behind a pooler it receives no notifications and keeps no connection.
func (s *Store) Listen(ctx context.Context, wake func(destinations []string)) {
	for ctx.Err() == nil {
		s.listen(ctx, wake)
		_ = wait.Sleep(ctx, listenRetryDelay)
	}
}

// listen returns at the first failure. Workers report outages, so it does not.
func (s *Store) listen(ctx context.Context, wake func(destinations []string)) {
	pooled, err := s.operatorPool.conns.Acquire(ctx)
	if err != nil {
		return
	}
	if !getSession(pooled.Conn().PgConn()).direct {
		pooled.Release()
		<-ctx.Done()
		return
	}
	c := pooled.Hijack()
	defer c.Close(ctx)
	subscribe := func() error {
		ctx, cancel := context.WithTimeout(ctx, listenCheckInterval)
		defer cancel()
		return c.PgConn().Exec(ctx, `LISTEN `+s.schema.getChannelName()).Close()
	}
	if subscribe() != nil {
		return
	}
	wake(nil) // Notifications sent before LISTEN are lost.
	for ctx.Err() == nil {
		waitCtx, cancel := context.WithTimeout(ctx, listenCheckInterval)
		n, err := c.WaitForNotification(waitCtx)
		cancel()
		if err != nil && (!pgconn.Timeout(err) || subscribe() != nil) {
			return
		}
		if n == nil {
			continue
		}
		switch sender, names, hasNames := strings.Cut(n.Payload, " "); {
		case !hasNames: // Version 0.1.0 names none.
			wake(nil)
		case sender != s.notifier.id:
			wake(strings.Fields(names))
		}
	}
}
