package localtest

import (
	"errors"
	"testing"
	"time"
)

const (
	// Patience is how long a wait lasts before it fails the test. It is generous
	// because a busy machine is slow, and a passing test does not pay for it.
	Patience = 90 * time.Second

	firstPause   = 2 * time.Millisecond
	longestPause = 100 * time.Millisecond
)

// Eventually waits until condition holds. what completes "waiting for …".
func Eventually(tb testing.TB, what string, condition func() bool) {
	tb.Helper()
	Await(tb, what, func() (struct{}, error) {
		if !condition() {
			return struct{}{}, errors.New("it never held")
		}
		return struct{}{}, nil
	})
}

// Await calls try until it succeeds, and returns its value. If it never does,
// the test fails with the last error, which should say what was seen instead.
func Await[T any](tb testing.TB, what string, try func() (T, error)) T {
	tb.Helper()
	deadline := time.Now().Add(Patience)
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		value, err := try()
		if err == nil {
			return value
		}
		if time.Now().After(deadline) {
			tb.Fatalf("gave up after %s waiting for %s: %v", Patience, what, err)
		}
		time.Sleep(pause)
	}
}
