//go:build long

package pgxwatch_test

import (
	"context"
	"testing"

	"github.com/failsafe-go/failsafe-go/adaptivelimiter"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// failsafe-go's limiter has its defaults, which start at 20, under the same ceiling and longest wait.
func init() {
	limiters["failsafe-go"] = func(testing.TB) limiter {
		l := adaptivelimiter.NewBuilder[any]().WithLimits(1, ceiling, 20).Build()
		return func(ctx context.Context) (func(), bool) {
			permit, err := l.AcquirePermitWithMaxWait(ctx, frame.DefaultWaitBudget)
			if err != nil {
				return nil, false
			}
			return permit.Record, true
		}
	}
}
