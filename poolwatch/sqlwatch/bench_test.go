//go:build long

package sqlwatch_test

import (
	"database/sql"
	"testing"

	"github.com/XSAM/otelsql"
	"go.opentelemetry.io/otel/sdk/metric"

	"github.com/poolwatch/poolwatch/internal/lab/local"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
)

// BenchmarkSelectOne gives a round trip on loopback as a multiple of bare database/sql's. otelsql records metrics, and no traces.
func BenchmarkSelectOne(b *testing.B) {
	for driver, dsn := range map[string]string{"pgx": localtest.Database(b), "mysql": localtest.MariaDB(b, local.MariaDBOptions{}).DSN()} {
		b.Run(driver, func(b *testing.B) {
			variant := func(name string, db *sql.DB, err error) localtest.Variant {
				if err != nil {
					b.Fatal(err)
				}
				b.Cleanup(func() { _ = db.Close() })
				return localtest.Repeating(b, name, func() error { return db.QueryRowContext(b.Context(), "SELECT 1").Scan(new(int)) })
			}
			bare, bareErr := sql.Open(driver, dsn)
			_, watched := open(b, driver, dsn)
			traced, tracedErr := otelsql.Open(driver, dsn, otelsql.WithMeterProvider(metric.NewMeterProvider(metric.WithReader(metric.NewManualReader()))))
			localtest.Compare(b, variant("bare", bare, bareErr), variant("sqlwatch", watched, nil), variant("otelsql", traced, tracedErr))
		})
	}
}
