//go:build linux

package faults

import (
	"context"
	"database/sql"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"log"
	"math/rand/v2"
	"net/http"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sys/unix"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/testutil/harness"
	"github.com/go-hookwell/hookwell/postgres"
	"github.com/go-hookwell/hookwell/sqlite"
)

// nodeVariable is the environment variable that makes the test binary run as a node. It contains a
// nodeConfig as JSON.
const nodeVariable = "HOOKWELL_FAULTS_NODE"

type nodeConfig struct {
	Addr, Database, Secret string
	// Journal is the file to which all nodes append their handler calls.
	Journal string
	Bug     bug
	// CoverageDir is the directory in which the node creates a file for each codePath that it takes.
	CoverageDir string
}

// faultConfig describes the faults that are active in a node.
type faultConfig struct {
	// The first goroutine to reach Point takes Action.
	Failpoint failpoint
	Action    action
	// PeerPID, if not zero, is the other node's process, which is killed at the same time.
	PeerPID int
	Disk    diskFault
	Offset  time.Duration
	Reload  bool
	// hits counts how often these faults took effect in the node.
	hits *atomic.Int64
}

func newFaultConfig() *faultConfig { return &faultConfig{hits: new(atomic.Int64)} }

// node is the process under test: an application that embeds an inbox.
type node struct {
	nodeConfig
	events       *harness.EventGenerator
	journal      *os.File
	faults       atomic.Pointer[faultConfig]
	coveredPaths sync.Map

	inbox         *inbox.Inbox
	ledgerHandler inbox.Handler
}

// Now implements the inbox's clock, with the configured offset.
func (n *node) Now() time.Time { return time.Now().Add(n.faults.Load().Offset) }

const insertCredit = `INSERT INTO ledger VALUES ($1, $2)`

func serveNode(config string) (err error) {
	n := &node{events: newEventGenerator()}
	n.faults.Store(newFaultConfig())
	if err := json.Unmarshal([]byte(config), &n.nodeConfig); err != nil {
		return err
	}
	if n.journal, err = os.OpenFile(n.Journal, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()

	if harness.IsPostgres(n.Database) {
		store, err := postgres.Open(ctx, n.Database)
		if err != nil {
			return err
		}
		defer store.Close()
		n.ledgerHandler = newLedgerHandler(n, store, func(ctx context.Context, tx pgx.Tx, args ...any) error {
			_, err := tx.Exec(ctx, insertCredit, args...)
			return err
		})
		return n.serve(ctx, store)
	}
	defer n.installFaultyVFS()()
	store, err := sqlite.Open(ctx, n.Database)
	if err != nil {
		return err
	}
	defer store.Close()
	n.ledgerHandler = newLedgerHandler(n, store, func(ctx context.Context, tx *sql.Tx, args ...any) error {
		_, err := tx.ExecContext(ctx, insertCredit, args...)
		return err
	})
	return n.serve(ctx, store)
}

func (n *node) serve(ctx context.Context, store driver.Store) error {
	sources, destinations, err := n.buildRoutes()
	if err != nil {
		return err
	}
	n.inbox, err = inbox.New(inbox.Config{Store: &faultyStore{Store: store, node: n}, Sources: sources, Destinations: destinations, Lease: lease, Clock: n})
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle(harness.Path, n.inbox)
	mux.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("GET /hits", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, n.faults.Load().hits.Load()) })
	mux.HandleFunc("GET /faults/{config}", func(w http.ResponseWriter, r *http.Request) {
		if err := n.applyFaults(r.PathValue("config")); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	})
	server := &http.Server{Addr: n.Addr, Handler: mux, ReadHeaderTimeout: time.Minute}
	go func() {
		if err := server.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
			log.Fatal(err)
		}
	}()
	return errors.Join(n.inbox.Run(ctx), server.Shutdown(context.Background()))
}

func (n *node) applyFaults(text string) error {
	o := newFaultConfig()
	if err := json.Unmarshal([]byte(text), o); err != nil {
		return err
	}
	n.faults.Store(o)
	if !o.Reload {
		return nil
	}
	sources, destinations, err := n.buildRoutes()
	if err != nil {
		return err
	}
	if n.inbox.Reconfigure(nil, destinations, inbox.Retention{}) == nil {
		return errors.New("destinations with no source were accepted")
	}
	return n.inbox.Reconfigure(sources, destinations, inbox.Retention{})
}

// buildRoutes returns a different unused secret and concurrency on each call, so that a reload
// changes something.
func (n *node) buildRoutes() ([]*hookwell.Source, []inbox.Destination, error) {
	source, err := hookwell.NewSource(hookwell.SourceConfig{
		Name: harness.Source, Scheme: "stripe", Secrets: []string{fmt.Sprint(n.Secret, rand.Int()), n.Secret},
	})
	var all []inbox.Destination
	for to := range destinationCount {
		low, high := to.getConcurrencyRange()
		all = append(all, inbox.Destination{
			Name: to.String(), Source: harness.Source, Concurrency: low + rand.N(high-low+1),
			When:    func(e inbox.Event) (bool, error) { return to.acceptsEvent(harness.ParseID(e.ID)), nil },
			Handler: func(ctx context.Context, e inbox.Event) error { return n.handle(ctx, to, e) },
			// Injected faults must never exhaust the attempts.
			Retry: inbox.Retry{Attempts: 1 << 20, Initial: 5 * time.Millisecond, Max: 50 * time.Millisecond},
		})
	}
	all[ordered].OrderBy = func(e inbox.Event) (string, error) {
		return strconv.Itoa(computeOrderingKey(harness.ParseID(e.ID))), nil
	}
	all[ledger].Handler = n.ledgerHandler
	return []*hookwell.Source{source}, all, err
}

// handle journals the call before it returns, so every committed result has a journal record.
func (n *node) handle(ctx context.Context, to destination, e inbox.Event) error {
	start := readMonotonicClock()
	event := n.events.IdentifyBody(slices.Clip(e.Body))
	id, err := driver.ParseEventID(e.InboxID)
	r := handlerCall{ID: id, Event: int32(event), Attempt: int32(e.Attempt), Key: crc32.ChecksumIEEE([]byte(e.IdempotencyKey)), To: to, Outcome: driver.Done}
	switch {
	case isPoison(event):
		r.Outcome, err = driver.Dead, inbox.Permanent(errors.New("poisoned"))
	case isFlaky(event) && e.Attempt < 3:
		r.Outcome, err = driver.Waiting, errors.New("flaky")
	case isSlow(event) && e.Attempt == 1 && to == unfiltered:
		select {
		case <-ctx.Done():
			r.Outcome, err = driver.Waiting, ctx.Err()
		case <-time.After(2 * lease):
		}
	case to == limited:
		time.Sleep(time.Millisecond)
	}
	r.Start, r.End = start, readMonotonicClock()
	if err := binary.Write(n.journal, binary.LittleEndian, r); err != nil {
		log.Fatal(err)
	}
	return err
}

// readMonotonicClock returns nanoseconds on a clock that all processes share.
func readMonotonicClock() int64 {
	var now unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_MONOTONIC, &now); err != nil {
		log.Fatal(err)
	}
	return now.Nano()
}

// newLedgerHandler inserts the credit first, so that a handler failure has a write to roll back.
func newLedgerHandler[Tx any](n *node, store driver.Transactor[Tx], add func(context.Context, Tx, ...any) error) inbox.Handler {
	handler := inbox.InTx(transactor[Tx]{store, n}, func(ctx context.Context, tx Tx, e inbox.Event) error {
		event := harness.ParseID(e.ID)
		if err := add(ctx, tx, event, computeAmount(event)); err != nil {
			return err
		}
		return n.handle(ctx, ledger, e)
	})
	if n.Bug != noClaimCheck {
		return handler
	}
	return n.skipClaimCheck(handler)
}
