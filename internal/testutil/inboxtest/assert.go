package inboxtest

import (
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"
)

// Must returns value, and panics if err is not nil. It takes no testing.TB, so
// that a call with two results can be its only argument.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// RequireNoError stops the test if err is not nil.
func RequireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// RequireEqual stops the test unless actual and expected are deeply equal.
func RequireEqual[T any](t testing.TB, description string, actual, expected T) {
	t.Helper()
	if !reflect.DeepEqual(actual, expected) {
		t.Fatalf("%s:\n     got %+v\nexpected %+v", description, actual, expected)
	}
}

// RequireErrorContains stops the test unless err's message contains substring.
func RequireErrorContains(t testing.TB, err error, substring string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), substring) {
		t.Fatalf("got error %v, expected one that contains %q", err, substring)
	}
}

// RequireErrorIs stops the test unless err wraps target and its message contains substring.
func RequireErrorIs(t testing.TB, err, target error, substring string) {
	t.Helper()
	if !errors.Is(err, target) {
		t.Fatalf("got error %v, expected one that wraps %q", err, target)
	}
	RequireErrorContains(t, err, substring)
}

// WaitUntil polls condition until it is true. The timeout only turns a hang into a failure.
func WaitUntil(t testing.TB, description string, condition func() bool) {
	t.Helper()
	const timeout = time.Minute
	for deadline := time.Now().Add(timeout); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out after %s waiting until %s", timeout, description)
		}
	}
}
