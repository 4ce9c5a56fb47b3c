package sqlstore

import (
	"bytes"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/encryption"
	"github.com/go-hookwell/hookwell/internal/payload"
)

// A batch ends at either limit, since SQLite's intake waits for its commit.
const (
	reencryptBatchEvents = 128
	reencryptBatchBytes  = 1 << 20
)

// Each update compares the old values, so that it never overwrites a concurrent erasure or replay.
var (
	payloadUpdate = bulkUpdate{`event_id, old_payload, new_payload`,
		`UPDATE @events SET payload = new_payload FROM changes WHERE id = event_id AND payload = old_payload`}
	routingErrorUpdate = bulkUpdate{`event_id, destination_name, old_fault, new_fault`,
		`UPDATE @deliveries SET fault = new_fault FROM changes WHERE event = event_id AND destination = destination_name AND fault = old_fault`}
	attemptUpdate = bulkUpdate{`event_id, destination_name, attempt_number, old_error, old_output, new_error, new_output`,
		`UPDATE @attempts SET error = new_error, output = new_output FROM changes
		WHERE event = event_id AND destination = destination_name AND number = attempt_number AND error = old_error AND output = old_output`}
)

// rewrites collects the rows of the bulk updates of one batch.
type rewrites struct {
	*decrypter
	payloads, routingErrors, attempts [][]any
	unreadableCount                   int64
}

// rewriteBatch rewrites the next events above cursor, and returns the next cursor.
func (r *reencryption) rewriteBatch(ctx context.Context, cursor int64) (next int64, err error) {
	ids, staleIDs, err := r.selectBatch(ctx, cursor)
	if err != nil || len(ids) == 0 {
		return r.lastEvent, err
	}
	w := rewrites{decrypter: &decrypter{keyring: r.keyring}}
	if err := w.collectRows(ctx, r.store.db.Reader(), ids, staleIDs); err != nil {
		return 0, err
	}
	if err := r.store.checkMissingKeys(ctx, w.decrypter); err != nil {
		return 0, err
	}
	var rowCount int64
	if len(w.payloads)+len(w.routingErrors)+len(w.attempts) > 0 {
		err := r.store.db.Write(ctx, func(c Conn) (err error) {
			rowCount, err = w.applyUpdates(ctx, c, ids)
			return err
		})
		if err != nil {
			return 0, err
		}
	}
	r.ScannedEvents += int64(len(ids))
	r.RewrittenRows += rowCount
	r.UnreadableRows += w.unreadableCount
	return ids[len(ids)-1], nil
}

// selectBatch returns the IDs of the next events, and of those among them whose payload is stale.
func (r *reencryption) selectBatch(ctx context.Context, cursor int64) (ids, staleIDs []int64, err error) {
	var (
		id, size, staleBytes int64
		prefix               []byte
	)
	err = r.store.db.Reader().Query(ctx, `
		SELECT id, length(payload), substr(payload, 1, `+strconv.Itoa(encryption.PrefixSize)+`) FROM @events
		WHERE id > $1 AND id <= $2 ORDER BY id LIMIT $3`,
		[]any{cursor, r.lastEvent, int64(reencryptBatchEvents)}, []any{&id, &size, &prefix}, func() {
			if staleBytes >= reencryptBatchBytes {
				return
			}
			if ids = append(ids, id); isStale(r.keyring, prefix) && !payload.IsErased(prefix) {
				staleIDs, staleBytes = append(staleIDs, id), staleBytes+size
				_, isEncrypted := encryption.ParseKeyID(prefix)
				r.foundNewPlaintext = r.foundNewPlaintext || !isEncrypted && id > r.lastOldEvent
			}
		})
	return ids, staleIDs, err
}

// isStale reports whether value, or its prefix, has content that the first key did not encrypt.
func isStale(keyring *encryption.Keyring, value []byte) bool {
	id, _ := encryption.ParseKeyID(value)
	return len(value) > 0 && id != keyring.PrimaryID()
}

func (w *rewrites) collectRows(ctx context.Context, c Conn, ids, staleIDs []int64) error {
	staleEvents, err := loadEvents(ctx, c, staleIDs)
	if err != nil {
		return err
	}
	for _, e := range staleEvents {
		w.addPayload(e.ID, &e.Event)
	}
	deliveries, err := loadDeliveries(ctx, c, ids)
	if err == nil {
		err = loadHistory(ctx, c, ids, deliveries)
	}
	if err != nil {
		return err
	}
	events, err := loadEventIdentities(ctx, c, ids)
	for id, e := range events {
		for _, d := range deliveries[id] {
			w.addRoutingError(id, &e, d)
			for _, a := range d.History {
				w.addAttempt(id, d.Destination, a)
			}
		}
	}
	return err
}

func (w *rewrites) addPayload(id driver.EventID, e *driver.Event) {
	if payload.IsErased(e.Payload) { // It was erased after selectBatch.
		return
	}
	binding := encryption.BindPayload(e)
	plaintext, err := w.keyring.Decrypt(bytes.Clone(e.Payload), binding)
	if err != nil {
		w.recordMissingKey(err)
		w.unreadableCount++
		return
	}
	w.payloads = append(w.payloads, []any{int64(id), e.Payload, w.keyring.Encrypt(plaintext, binding)})
}

func (w *rewrites) addRoutingError(id driver.EventID, e *driver.Event, d driver.Delivery) {
	if text, changed := w.reencryptText(d.RoutingError, encryption.BindRoutingError(e, d.Destination)); changed {
		w.routingErrors = append(w.routingErrors, []any{int64(id), d.Destination, []byte(d.RoutingError), text})
	}
}

func (w *rewrites) addAttempt(id driver.EventID, destination string, a driver.Attempt) {
	errorBinding, outputBinding := encryption.BindAttempt(id, destination, a.Number)
	errorText, errorChanged := w.reencryptText(a.Error, errorBinding)
	output, outputChanged := w.reencryptText(a.Output, outputBinding)
	if errorChanged || outputChanged {
		w.attempts = append(w.attempts, []any{int64(id), destination, int64(a.Number), []byte(a.Error), []byte(a.Output), errorText, output})
	}
}

func (w *rewrites) reencryptText(text string, binding encryption.Binding) (value []byte, changed bool) {
	if value = []byte(text); !isStale(w.keyring, value) {
		return value, false
	}
	plaintext, isIntact := w.decryptText(text, binding)
	if !isIntact {
		w.unreadableCount++
		return value, false
	}
	return w.keyring.Encrypt([]byte(plaintext), binding), true
}

func (w *rewrites) applyUpdates(ctx context.Context, c Conn, ids []int64) (total int64, err error) {
	if _, err := lockEvents(ctx, c, ids); err != nil {
		return 0, err
	}
	for _, part := range [...]struct {
		bulkUpdate
		rows [][]any
	}{{payloadUpdate, w.payloads}, {routingErrorUpdate, w.routingErrors}, {attemptUpdate, w.attempts}} {
		for rows := range slices.Chunk(part.rows, 32) {
			rowCount, err := c.Exec(ctx, part.buildQuery(len(rows)), slices.Concat(rows...)...)
			if err != nil {
				return 0, err
			}
			total += rowCount
		}
	}
	return total, nil
}

// bulkUpdate is a statement that reads a table named changes, which has the given columns.
type bulkUpdate struct{ columns, statement string }

func (u bulkUpdate) buildQuery(rowCount int) string {
	return `WITH changes (` + u.columns + `) AS (VALUES ` + buildValueRows(rowCount, strings.Count(u.columns, ",")+1) + `) ` + u.statement
}
