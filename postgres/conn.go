package postgres

import (
	"context"
	"fmt"
	"strconv"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/go-hookwell/hookwell/internal/sqlstore"
)

// txStatusIdle is the status of a connection outside a transaction.
const txStatusIdle = 'I'

// conn queues statements and sends them together, in one round trip. It is a
// sqlstore.Conn, whose methods send what is queued ahead of their own statement.
//
// It declares the type of each argument, so it needs no Describe message first. One round trip is
// therefore enough, even behind a pooler.
type conn struct {
	pg      *pgconn.PgConn
	types   *pgtype.Map
	session *session
	schema  schema
	queries *sqlstore.QueryCache
	// localSettings, unless empty, is a query that must run first in each transaction.
	localSettings string

	// holdsLocks is true while other transactions may be waiting for this one. See maxPipelineBytes.
	holdsLocks bool

	queued []statement
	// err is the error of a failed round trip, after which the connection is discarded.
	err error
}

func newConn(c *pgx.Conn, schema schema, queries *sqlstore.QueryCache) *conn {
	return &conn{pg: c.PgConn(), types: c.TypeMap(), session: getSession(c.PgConn()), schema: schema, queries: queries}
}

type statement struct {
	query string
	args  []any
	// Each row is scanned into dest, if there is any, and then row is called.
	dest []any
	row  func()
	// rowCount, unless nil, receives the number of rows affected.
	rowCount *int64
}

type statementKey struct {
	query string
	types [24]uint32
}

func (c *conn) queue(s statement) { c.queued = append(c.queued, s) }

func (c *conn) queueExec(query string, args ...any) { c.queue(statement{query: query, args: args}) }

func (c *conn) begin() {
	c.queueExec(`BEGIN ISOLATION LEVEL READ COMMITTED`)
	if c.localSettings != "" {
		c.queueExec(c.localSettings)
	}
}

func (c *conn) commit() { c.queueExec(`COMMIT`) }

// execAtomic runs one statement as a transaction of its own.
func (c *conn) execAtomic(ctx context.Context, s statement) error {
	if c.localSettings == "" {
		c.queue(s)
	} else {
		c.begin()
		c.queue(s)
		c.commit()
	}
	return c.flush(ctx)
}

// Exec implements sqlstore.Conn.
func (c *conn) Exec(ctx context.Context, query string, args ...any) (changed int64, err error) {
	c.queue(statement{query: query, args: args, rowCount: &changed})
	err = c.flush(ctx)
	return changed, err
}

// Query implements sqlstore.Conn.
func (c *conn) Query(ctx context.Context, query string, args, dest []any, row func()) error {
	c.queue(statement{query: query, args: args, dest: dest, row: row})
	return c.flush(ctx)
}

func (c *conn) flush(ctx context.Context) error {
	for len(c.queued) > 0 && c.err == nil {
		n := c.nextPipelineLength()
		c.err, c.queued = c.send(ctx, c.queued[:n]), c.queued[n:]
	}
	c.queued = nil
	return c.err
}

func (c *conn) send(ctx context.Context, statements []statement) error {
	var batch pgconn.Batch
	for _, s := range statements {
		if err := c.addToBatch(ctx, &batch, s); err != nil {
			return err
		}
	}
	results := c.pg.ExecBatch(ctx, &batch)
	var err error
	for i := 0; err == nil && results.NextResult(); i++ {
		err = c.readResult(results.ResultReader(), statements[i])
	}
	if closeErr := results.Close(); closeErr != nil {
		return closeErr
	}
	if c.session.unconfirmed {
		return errStandbyUnconfirmed
	}
	return err
}

func (c *conn) addToBatch(ctx context.Context, batch *pgconn.Batch, s statement) (err error) {
	binary := []int16{pgtype.BinaryFormatCode}
	key, values := statementKey{query: s.query}, make([][]byte, len(s.args))
	types := make([]uint32, len(s.args))
	for i, arg := range s.args {
		if types[i], values[i], err = encodeArg(c.types, arg); err != nil {
			return fmt.Errorf("argument %d: %w", i+1, err)
		}
	}
	if c.session.prepared == nil || copy(key.types[:], types) < len(types) {
		// Its arguments have to be the first message. After the commit there are no locks,
		// and a pooler could send the second round trip to another server connection.
		if c.holdsLocks && s.estimateBytes() > maxPipelineBytes && c.pg.TxStatus() != txStatusIdle {
			_, err := c.pg.Prepare(ctx, "", c.queries.Get(s.query), types)
			batch.ExecPrepared("", values, binary, binary)
			return err
		}
		batch.ExecParams(c.queries.Get(s.query), values, types, binary, binary)
		return nil
	}
	prepared := c.session.prepared[key]
	if prepared == nil {
		name := "hookwell_" + strconv.Itoa(len(c.session.prepared))
		if prepared, err = c.pg.Prepare(ctx, name, c.queries.Get(s.query), types); err != nil {
			return err
		}
		c.session.prepared[key] = prepared
	}
	batch.ExecStatement(prepared, values, binary, binary)
	return nil
}

func (c *conn) readResult(result *pgconn.ResultReader, s statement) error {
	rows := pgx.RowsFromResultReader(c.types, result)
	defer rows.Close()
	for len(s.dest) > 0 && rows.Next() {
		if err := rows.Scan(s.dest...); err != nil {
			return err
		}
		if s.row != nil {
			s.row()
		}
	}
	rows.Close()
	if s.rowCount != nil {
		*s.rowCount = rows.CommandTag().RowsAffected()
	}
	return rows.Err()
}
