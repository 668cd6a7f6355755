package route_test

import (
	"context"
	"testing"

	"github.com/poolwatch/poolwatch/seckill/internal/route"
)

var named context.Context

func BenchmarkOr(b *testing.B) {
	for b.Loop() {
		named = route.Submit.Or(b.Context())
	}
}
