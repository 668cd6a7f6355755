package local_test

import (
	"database/sql"
	"net"
	"net/http"
	"strings"
	"testing"

	_ "github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/redis/go-redis/v9"

	"github.com/poolwatch/poolwatch/internal/lab/local"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantAnswer(t *testing.T, driver, dsn, query, want string) {
	t.Helper()
	db, err := sql.Open(driver, dsn)
	must(t, err)
	defer db.Close()
	var got string
	must(t, db.QueryRowContext(t.Context(), query).Scan(&got))
	if got != want {
		t.Errorf("%s gave %q, want %q", query, got, want)
	}
}

func listening(addr string) bool {
	conn, err := net.Dial("tcp", addr)
	if err == nil {
		conn.Close()
	}
	return err == nil
}

// acrossRestarts runs check after a Kill and a Start, and after a Stop and a Start.
func acrossRestarts(t *testing.T, server *local.Server, check func()) {
	t.Helper()
	for _, end := range []func() error{server.Kill, server.Stop} {
		must(t, end())
		if listening(server.Addr()) {
			t.Fatal("the server still listens after it was ended")
		}
		must(t, server.Start(t.Context()))
		check()
	}
}

func TestPostgresKeepsItsPortDataAndSettingsAcrossRestarts(t *testing.T) {
	t.Parallel()
	server := localtest.Postgres(t, local.PostgresOptions{MaxConnections: 17, Settings: map[string]string{"work_mem": "7MB"}})
	dsn := server.DSN()
	localtest.Exec(t, dsn, "CREATE TABLE kept AS SELECT 'yes' AS word")
	acrossRestarts(t, server.Server, func() {
		wantAnswer(t, "pgx", dsn, "SELECT concat_ws(' ', word, current_setting('max_connections'), current_setting('work_mem')) FROM kept", "yes 17 7MB")
	})
}

func TestRedisKeepsItsPortAndDataAcrossRestarts(t *testing.T) {
	t.Parallel()
	server := localtest.Redis(t, local.RedisOptions{})
	client := redis.NewClient(&redis.Options{Addr: server.Addr()})
	defer client.Close()
	must(t, client.Set(t.Context(), "kept", "yes", 0).Err())
	acrossRestarts(t, server.Server, func() { must(t, client.Get(t.Context(), "kept").Err()) })
}

func TestSharedDatabasesAreIsolated(t *testing.T) {
	t.Parallel()
	localtest.Exec(t, localtest.Database(t), "CREATE TABLE mine ()")
	wantAnswer(t, "pgx", localtest.Database(t), "SELECT count(*) FROM pg_tables WHERE tablename = 'mine'", "0")
}

func TestAReplicaTakesOverFromAKilledPrimary(t *testing.T) {
	t.Parallel()
	cluster := localtest.RedisCluster(t, local.RedisClusterOptions{Replicas: 1})
	opts, err := redis.ParseClusterURL(cluster.URL())
	must(t, err)
	client := redis.NewClusterClient(opts)
	defer client.Close()
	for _, key := range []string{"a", "b", "c"} { // one in each third of the slots
		must(t, client.Set(t.Context(), key, key, 0).Err())
	}

	must(t, cluster.Nodes[0].Kill())
	replica := redis.NewClient(&redis.Options{Addr: cluster.Nodes[3].Addr()})
	defer replica.Close()
	localtest.Eventually(t, "the replica's promotion", func() bool {
		return strings.Contains(replica.Info(t.Context(), "replication").Val(), "role:master")
	})
}

func TestPgBouncerSharesItsServerConnections(t *testing.T) {
	t.Parallel()
	upstream := localtest.Postgres(t, local.PostgresOptions{})
	server := localtest.PgBouncer(t, local.PgBouncerOptions{Upstream: upstream.Addr(), PoolSize: 1})
	acrossRestarts(t, server.Server, func() {
		dsn := server.DSN() + "&default_query_exec_mode=exec"
		localtest.Exec(t, dsn, "SET my.mark = 'first client'")
		wantAnswer(t, "pgx", dsn, "SHOW my.mark", "first client")
	})
}

func TestMariaDBAnswersAcrossRestarts(t *testing.T) {
	t.Parallel()
	server := localtest.MariaDB(t, local.MariaDBOptions{Settings: map[string]string{"max-connections": "23"}})
	acrossRestarts(t, server.Server, func() {
		wantAnswer(t, "mysql", server.DSN(), "SELECT concat(database(), ' ', @@max_connections)", "test 23")
	})
}

func TestPrometheusAndAlertmanagerAreReadyOnceStarted(t *testing.T) {
	t.Parallel()
	prometheus := localtest.Prometheus(t, local.PrometheusOptions{Config: "rule_files: [rules.yml]", Files: map[string]string{"rules.yml": "groups: []"}})
	alertmanager := localtest.Alertmanager(t, local.AlertmanagerOptions{})
	for url, server := range map[string]*local.Server{prometheus.URL(): prometheus.Server, alertmanager.URL(): alertmanager.Server} {
		acrossRestarts(t, server, func() {
			response, err := http.Get(url + "/-/ready")
			must(t, err)
			response.Body.Close()
			if response.StatusCode != http.StatusOK {
				t.Errorf("%s answered %s", url, response.Status)
			}
		})
	}
}

func TestAFailedStartQuotesTheServer(t *testing.T) {
	t.Parallel()
	_, err := local.StartRedis(t.Context(), local.RedisOptions{Settings: map[string]string{"no-such-directive": "1"}})
	if err == nil || !strings.Contains(err.Error(), "no-such-directive") {
		t.Errorf("got %v, want the server's complaint", err)
	}
}
