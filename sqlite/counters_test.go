package sqlite_test

import (
	"context"
	"testing"
	"time"
)

func TestEmptyAddCountersTakesNoWriteLock(t *testing.T) {
	store := openStore(t, newTempPath(t))
	tx, err := store.DB().BeginTx(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = tx.Rollback() }()
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	if err := store.AddCounters(ctx, nil); err != nil {
		t.Fatal(err)
	}
}
