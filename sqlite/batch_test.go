package sqlite

import (
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/go-hookwell/hookwell/internal/sqlstore"
)

func TestBatchedWritesFailIndependently(t *testing.T) {
	errSecond := errors.New("the second write failed")
	for name, c := range map[string]struct {
		second        error
		firstRunCount int
		stored        []string
	}{
		"second succeeds": {nil, 1, []string{"first", "second"}},
		"second fails":    {errSecond, 2, []string{"first"}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx := t.Context()
				s, err := OpenMemory(ctx)
				if err != nil {
					t.Fatal(err)
				}
				defer s.Close()
				insertMetadata := func(c sqlstore.Conn, name string) error {
					_, err := c.Exec(ctx, `INSERT INTO @marks VALUES (?, 'shared')`, name)
					return err
				}
				var (
					second    sync.WaitGroup
					secondErr error
					runCount  int
				)
				err = s.writer.writeBatched(ctx, 1, func(conn sqlstore.Conn) error {
					if runCount++; runCount == 1 {
						second.Go(func() {
							secondErr = s.writer.writeBatched(ctx, 1, func(conn sqlstore.Conn) error {
								return errors.Join(insertMetadata(conn, "second"), c.second)
							})
						})
						synctest.Wait()
					}
					return insertMetadata(conn, "first")
				})
				second.Wait()
				stored, readErr := sqlstore.QueryColumn[string](ctx, conn{s.readers}, `SELECT name FROM @marks WHERE value = 'shared' ORDER BY name`)
				if err != nil || readErr != nil || !errors.Is(secondErr, c.second) || runCount != c.firstRunCount || !slices.Equal(stored, c.stored) {
					t.Errorf("the first write ran %d times and got %v, the second write got %v, and %v is stored (%v)", runCount, err, secondErr, stored, readErr)
				}
			})
		})
	}
}

// A request may write on its own goroutine, where net/http recovers a panic. The pending write is then
// the worker's.
func TestPanicInBatchUnblocksPendingWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx := t.Context()
		s, err := OpenMemory(ctx)
		if err != nil {
			t.Fatal(err)
		}
		defer s.Close()
		secondDone, runCount := make(chan error), 0
		defer func() {
			if p, err := recover(), <-secondDone; p != "once" || err != nil || runCount != 2 {
				t.Errorf("the first write's panic is %v, and the second write ran %d times and got %v", p, runCount, err)
			}
		}()
		_ = s.writer.writeBatched(ctx, 1, func(sqlstore.Conn) error {
			go func() {
				secondDone <- s.writer.writeBatched(ctx, 1, func(sqlstore.Conn) error {
					if runCount++; runCount == 1 {
						panic("once")
					}
					return nil
				})
			}()
			synctest.Wait()
			return nil
		})
	})
}
