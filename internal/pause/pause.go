// Package pause waits in a way that a context can end.
package pause

import (
	"context"
	"time"
)

// For waits for d, and reports whether that passed before ctx ended.
func For(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
