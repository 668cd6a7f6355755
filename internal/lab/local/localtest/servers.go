// Package localtest gives tests real servers in one call, and cleans up after
// them. A missing program fails the test with the command that installs it.
package localtest

import (
	"context"
	"io"
	"testing"

	"github.com/poolwatch/poolwatch/internal/lab/local"
)

// Postgres starts a server for this test alone, to stop, kill or fill up.
// Database is much cheaper.
func Postgres(tb testing.TB, opts local.PostgresOptions) *local.Postgres {
	tb.Helper()
	return start(tb, local.StartPostgres, opts)
}

// Redis starts a server for this test alone, which takes milliseconds.
func Redis(tb testing.TB, opts local.RedisOptions) *local.Redis {
	tb.Helper()
	return start(tb, local.StartRedis, opts)
}

// RedisCluster starts a cluster for this test alone.
func RedisCluster(tb testing.TB, opts local.RedisClusterOptions) *local.RedisCluster {
	tb.Helper()
	return start(tb, local.StartRedisCluster, opts)
}

// PgBouncer starts a PgBouncer for this test alone.
func PgBouncer(tb testing.TB, opts local.PgBouncerOptions) *local.PgBouncer {
	tb.Helper()
	return start(tb, local.StartPgBouncer, opts)
}

// MariaDB starts a server for this test alone.
func MariaDB(tb testing.TB, opts local.MariaDBOptions) *local.MySQL {
	tb.Helper()
	return start(tb, local.StartMariaDB, opts)
}

// MySQL starts a server for this test alone, which takes several seconds.
func MySQL(tb testing.TB, opts local.MySQLOptions) *local.MySQL {
	tb.Helper()
	return start(tb, local.StartMySQL, opts)
}

// Kafka starts a broker for this test alone, which takes several seconds.
func Kafka(tb testing.TB, opts local.KafkaOptions) *local.Kafka {
	tb.Helper()
	return start(tb, local.StartKafka, opts)
}

// RabbitMQ starts a node for this test alone, which takes several seconds.
func RabbitMQ(tb testing.TB, opts local.RabbitMQOptions) *local.RabbitMQ {
	tb.Helper()
	return start(tb, local.StartRabbitMQ, opts)
}

// Prometheus starts a server for this test alone.
func Prometheus(tb testing.TB, opts local.PrometheusOptions) *local.Prometheus {
	tb.Helper()
	return start(tb, local.StartPrometheus, opts)
}

// Alertmanager starts a server for this test alone.
func Alertmanager(tb testing.TB, opts local.AlertmanagerOptions) *local.Alertmanager {
	tb.Helper()
	return start(tb, local.StartAlertmanager, opts)
}

func start[Options any, Server io.Closer](tb testing.TB, launch func(context.Context, Options) (Server, error), opts Options) Server {
	tb.Helper()
	server, err := launch(tb.Context(), opts)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := server.Close(); err != nil {
			tb.Error(err)
		}
	})
	return server
}
