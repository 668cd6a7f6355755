//go:build long

package pgxwatch_test

import (
	"github.com/exaring/otelpgx"
	"github.com/jackc/pgx/v5"
	"go.opentelemetry.io/otel/sdk/metric"
)

// otelpgx is measured with metrics on and traces off, its cheapest useful setting.
func init() {
	rivals["otelpgx"] = func() pgx.QueryTracer {
		return otelpgx.NewTracer(otelpgx.WithMeterProvider(metric.NewMeterProvider(metric.WithReader(metric.NewManualReader()))))
	}
}
