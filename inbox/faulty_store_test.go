package inbox_test

import (
	"context"
	"sync/atomic"
	"testing/synctest"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

// faultyStore injects errors and delays between an inbox and its store.
type faultyStore struct {
	driver.Store
	hook atomic.Pointer[func(storeCall) error]
}

type storeCall struct {
	method  string
	records []driver.Record
	// invoke calls the real store.
	invoke func() error
}

// interceptCalls sends calls of the method, or with "" all calls, to hook until the returned function is called.
func (s *faultyStore) interceptCalls(method string, hook func(storeCall) error) (restore func()) {
	s.hook.Store(new(func(c storeCall) error {
		if method != "" && method != c.method {
			return c.invoke()
		}
		return hook(c)
	}))
	return func() { s.hook.Store(nil) }
}

func (s *faultyStore) failCalls(method string) (restore func()) {
	return s.interceptCalls(method, func(storeCall) error { return errDisk })
}

// blockCalls blocks calls of the method, ignoring their contexts, until release is called.
func (s *faultyStore) blockCalls(method string) (release func()) {
	gate := make(chan struct{})
	s.interceptCalls(method, func(c storeCall) error {
		<-gate
		return c.invoke()
	})
	return func() {
		close(gate)
		synctest.Wait()
	}
}

func (s *faultyStore) dispatchCall(c storeCall) error {
	if hook := s.hook.Load(); hook != nil {
		return (*hook)(c)
	}
	return c.invoke()
}

func (s *faultyStore) Append(ctx context.Context, now time.Time, records []driver.Record) (results []driver.AppendResult, err error) {
	err = s.dispatchCall(storeCall{"Append", records, func() (err error) {
		results, err = s.Store.Append(ctx, now, records)
		return err
	}})
	return results, err
}

func (s *faultyStore) Work(ctx context.Context, request driver.WorkRequest) (response driver.WorkResponse, err error) {
	err = s.dispatchCall(storeCall{"Work", nil, func() (err error) {
		response, err = s.Store.Work(ctx, request)
		return err
	}})
	return response, err
}

func (s *faultyStore) AddCounters(ctx context.Context, counters []driver.Counter) error {
	if len(counters) == 0 { // The store writes only if events or results were committed.
		return s.Store.AddCounters(ctx, nil)
	}
	return s.dispatchCall(storeCall{"AddCounters", nil, func() error { return s.Store.AddCounters(ctx, counters) }})
}

func (s *faultyStore) ListDueDestinations(ctx context.Context, now time.Time, limits driver.ClockLimits) (names []string, err error) {
	err = s.dispatchCall(storeCall{"ListDueDestinations", nil, func() (err error) {
		names, err = s.Store.ListDueDestinations(ctx, now, limits)
		return err
	}})
	return names, err
}

func (s *faultyStore) LoadEvents(ctx context.Context, ids []driver.EventID) (events map[driver.EventID]*driver.Event, err error) {
	err = s.dispatchCall(storeCall{"LoadEvents", nil, func() (err error) {
		events, err = s.Store.LoadEvents(ctx, ids)
		return err
	}})
	return events, err
}
