package sqlstore

import (
	"context"
	"math/bits"
	"strconv"
	"strings"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

// InsertRows starts each statement that inserts whole rows. Its parameters come once each, in ascending order.
const InsertRows = `INSERT /* rows */ INTO `

// bulkInserter inserts many rows per statement, which saves round trips and opens each index once. Row
// counts are powers of two, so that few statements need preparing.
type bulkInserter struct {
	columnCount int
	bySize      []string
}

var (
	eventTable       = newBulkInserter(`@events (id, source, type, provider_id, payload)`, ``)
	newDeliveryTable = newBulkInserter(`@deliveries (event, destination, state, due, nonce, fault)`, ``)
	deliveryTable    = newBulkInserter(`@deliveries (event, destination, state, due, nonce, attempts, spent, lane, deadline, fault)`, ``)
	// A duplicate attempt number is ignored, since one result must not fail a whole work request.
	attemptTable = newBulkInserter(`@attempts (event, destination, number, at, duration, status, error, output)`, ` ON CONFLICT DO NOTHING`)
)

func newBulkInserter(nameAndColumns, suffix string) *bulkInserter {
	return newBulkInserterOfSize(nameAndColumns, suffix, 32)
}

// newBulkInserterOfSize is for inserts of so many rows that round trips matter. maxRows is a power of two.
func newBulkInserterOfSize(nameAndColumns, suffix string, maxRows uint) *bulkInserter {
	t := &bulkInserter{columnCount: strings.Count(nameAndColumns, ",") + 1}
	t.bySize = make([]string, bits.Len(maxRows))
	for size := range t.bySize {
		t.bySize[size] = InsertRows + nameAndColumns + ` VALUES ` + buildValueRows(1<<size, t.columnCount) + suffix
	}
	return t
}

// buildValueRows returns the parameters of a VALUES clause, such as "($1, $2), ($3, $4)".
func buildValueRows(rowCount, columnCount int) string {
	rows, row := make([]string, rowCount), make([]string, columnCount)
	for i := range rows {
		for j := range row {
			row[j] = `$` + strconv.Itoa(i*columnCount+j+1)
		}
		rows[i] = `(` + strings.Join(row, `, `) + `)`
	}
	return strings.Join(rows, `, `)
}

// insert takes the values of all rows, concatenated, and returns the number of rows inserted.
func (t *bulkInserter) insert(ctx context.Context, c Conn, values []any) (inserted int, err error) {
	for len(values) > 0 {
		size := min(bits.Len(uint(len(values)/t.columnCount)), len(t.bySize)) - 1
		n, err := c.Exec(ctx, t.bySize[size], values[:t.columnCount<<size]...)
		if err != nil {
			return 0, err
		}
		inserted, values = inserted+int(n), values[t.columnCount<<size:]
	}
	return inserted, nil
}

// Rows collects new rows, to insert them in bulk. The zero value is empty.
type Rows struct{ events, newDeliveries, deliveries, attempts []any }

// AddEvent adds an event.
func (r *Rows) AddEvent(id driver.EventID, e *driver.Event) {
	r.events = append(r.events, int64(id), e.Source, []byte(e.Type), []byte(e.ProviderID), e.Payload)
}

// Enqueue adds a new delivery. One with an ordering key is written immediately, by EnqueueOrdered.
func (r *Rows) Enqueue(ctx context.Context, c Conn, now time.Time, event driver.EventID, delivery driver.NewDelivery) error {
	if delivery.OrderingKeyHash != 0 {
		return EnqueueOrdered(ctx, c, now, event, delivery)
	}
	var due int64
	var routingError any
	switch delivery.State {
	case driver.Ready:
		due = now.UnixMicro()
	case driver.Dead:
		routingError = []byte(delivery.RoutingError)
	}
	r.newDeliveries = append(r.newDeliveries, int64(event), delivery.Destination, int64(delivery.State), due, delivery.Nonce, routingError)
	return nil
}

// AddAttempt adds to a delivery's history.
func (r *Rows) AddAttempt(event driver.EventID, destination string, a *driver.Attempt) {
	r.attempts = append(r.attempts, int64(event), destination, int64(a.Number), a.At.UnixMicro(), a.Duration.Microseconds(),
		int64(a.Status), []byte(a.Error), []byte(a.Output))
}

// Insert writes the rows. Events come first, so that two transactions with the same ID conflict there
// instead of deadlocking.
func (r *Rows) Insert(ctx context.Context, c Conn) error {
	for _, part := range [...]struct {
		*bulkInserter
		values []any
	}{{eventTable, r.events}, {newDeliveryTable, r.newDeliveries}, {deliveryTable, r.deliveries}, {attemptTable, r.attempts}} {
		if _, err := part.insert(ctx, c, part.values); err != nil {
			return err
		}
	}
	return nil
}
