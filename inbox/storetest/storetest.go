// Package storetest checks a store against the contract in package driver, both
// directly and through an inbox. Every store passes the same suite.
package storetest

import (
	"reflect"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

// Run runs the suite in parallel subtests. Each subtest calls open for its own empty store, which
// open must close with t.Cleanup.
func Run(t *testing.T, open func(t *testing.T) driver.Store) {
	runCases(t, func(t *testing.T) any { return newSuite(t, open(t)) }, reflect.TypeFor[*suite]())
}

// runCases runs each exported method of the type cases as a subtest, on a value from setUp.
func runCases(t *testing.T, setUp func(*testing.T) any, cases reflect.Type) {
	for method := range cases.Methods() {
		t.Run(method.Name, func(t *testing.T) {
			t.Parallel()
			method.Func.Call([]reflect.Value{reflect.ValueOf(setUp(t))})
		})
	}
}

// suite contains the store and clock of one test case. Its exported methods are the test cases.
type suite struct {
	t     *testing.T
	store driver.Store
	now   time.Time
}

// startTime is far from the real time, so that a store that reads the wrong clock fails.
var startTime = time.Date(2031, time.March, 9, 6, 59, 30, 0, time.UTC)

func newSuite(t *testing.T, store driver.Store) *suite {
	return &suite{t: t, store: store, now: startTime}
}

func (s *suite) advanceClock(d time.Duration) { s.now = s.now.Add(d) }

func (s *suite) requireNoError(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// assertEqual compares deeply, and treats an empty slice as equal to a nil slice.
func assertEqual[T any](s *suite, what string, got, expected T) {
	s.t.Helper()
	gotValue, expectedValue := reflect.ValueOf(got), reflect.ValueOf(expected)
	if gotValue.Kind() == reflect.Slice && gotValue.Len() == 0 && expectedValue.Len() == 0 {
		return
	}
	if !reflect.DeepEqual(got, expected) {
		s.t.Fatalf("%s:\n     got %+v\nexpected %+v", what, got, expected)
	}
}
