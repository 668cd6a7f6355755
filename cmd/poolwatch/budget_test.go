package main

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/poolwatch/poolwatch/internal/lab/local"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/internal/report/api"
	"github.com/poolwatch/poolwatch/poolwatch"
	"github.com/poolwatch/poolwatch/poolwatch/pgxwatch"
)

func loginAt(role, address string) string {
	return "postgres://" + role + "@" + address + "/postgres?sslmode=disable"
}

// startInstance runs one instance of a service with a pool that has been used, and returns its feed's URL.
func startInstance(t *testing.T, service string, number int, dsn string) string {
	w := poolwatch.New(poolwatch.Options{Service: service, Instance: fmt.Sprint(service, "-", number)})
	t.Cleanup(func() { w.Close() })
	config, err := pgxpool.ParseConfig(dsn)
	if err != nil {
		t.Fatal(err)
	}
	pool, err := pgxwatch.NewPool(t.Context(), w, "main", config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(pool.Close)
	if _, err := pool.Exec(t.Context(), "SELECT 1", pgx.QueryExecModeSimpleProtocol); err != nil {
		t.Fatal(err)
	}
	feed := httptest.NewServer(w.Handler())
	t.Cleanup(feed.Close)
	return feed.URL
}

func runCheck(t *testing.T, args ...string) (check api.Check) {
	t.Helper()
	out, err := exec.Command("poolwatch", slices.Concat([]string{"check", "--json"}, args)...).Output()
	if unread := json.Unmarshal(out, &check); unread != nil {
		t.Fatalf("%v, %v: %s", err, unread, out)
	}
	return check
}

// Two of the shop's eight instances run, with pools of 50 behind a pool_size of 20. Reports connects
// directly with 4, under its role's limit. A rollout adds a quarter. The monitor's role and an
// analyst's have small limits, the analyst's is used up, and both have settings of their own.
func TestTheBudgetIsTheSameFigureEverywhere(t *testing.T) {
	t.Parallel()
	server := localtest.Postgres(t, local.PostgresOptions{})
	localtest.Exec(t, server.DSN(), `CREATE ROLE shop LOGIN; CREATE ROLE reports LOGIN CONNECTION LIMIT 30;
		CREATE ROLE monitor LOGIN CONNECTION LIMIT 3 IN ROLE pg_read_all_stats; ALTER ROLE monitor SET default_transaction_read_only = on;
		CREATE ROLE analyst LOGIN CONNECTION LIMIT 1; ALTER ROLE analyst SET idle_session_timeout = '10min'`)
	analyst, err := pgx.Connect(t.Context(), loginAt("analyst", server.Addr()))
	if err != nil {
		t.Fatal(err)
	}
	defer analyst.Close(t.Context())
	pooler := localtest.PgBouncer(t, local.PgBouncerOptions{Upstream: server.Addr(), Users: []string{"shop"}, Settings: map[string]string{"max_client_conn": "400"}})
	shop, reports := loginAt("shop", pooler.Addr())+"&pool_max_conns=50", loginAt("reports", server.Addr())+"&pool_max_conns=4"
	fleet := []string{"--instances", "8", "--surge-percent", "25", "--database", loginAt("monitor", server.Addr())}
	d := startDashboard(t, slices.Concat([]string{
		"serve", "--data", t.TempDir(), "--target", "pgbouncer://postgres@" + pooler.Addr() + "?sslmode=disable",
		"--target", startInstance(t, "shop", 1, shop), "--target", startInstance(t, "shop", 2, shop), "--target", startInstance(t, "reports", 1, reports),
	}, fleet)...)

	limits := []struct {
		kind, owner      string
		claimed, allowed int
		// room is what advice finds for each instance of the pool that the limit binds.
		room int
	}{
		{"server", "the server", 20 + 10*4, 97, 20 + (97 - 60 - 2)},
		{"role", "the role reports", 10 * 4, 30, 3},
		{"pooler", "PgBouncer's max_client_conn", 10 * 50, 400, 39},
	}
	_, serverPort, _ := net.SplitHostPort(server.Addr())
	_, poolerPort, _ := net.SplitHostPort(pooler.Addr())
	ini := filepath.Join(t.TempDir(), "pgbouncer.ini")
	text := fmt.Sprintf("[databases]\n* = host=127.0.0.1 port=%s\n[pgbouncer]\nlisten_port = %s\nmax_client_conn = 400\n", serverPort, poolerPort)
	if err := os.WriteFile(ini, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}

	d.await("/metrics", `poolwatch_database_claimed_connections\{.*\} 60\n`)
	d.await("/metrics", `poolwatch_database_budget_connections\{.*\} 97\n`)
	for _, l := range limits {
		d.await("/metrics", fmt.Sprintf(`poolwatch_limit_claimed_connections\{kind="%s".*\} %d\n`, l.kind, l.claimed))
		d.await("/metrics", fmt.Sprintf(`poolwatch_limit_allowed_connections\{kind="%s".*\} %d\n`, l.kind, l.allowed))
		d.await("/database", fmt.Sprintf(`<b>%d of %d</b> that %s allows`, l.claimed, l.allowed, strings.ReplaceAll(l.owner, "'", "&#39;")))
		d.await("/api/v1/advice", fmt.Sprintf(`room for %d each: %s at \S+ allows %d\b`, l.room, l.owner, l.allowed))
	}
	for source, check := range map[string]api.Check{"the fleet": runCheck(t, d.url), "files": runCheck(t, slices.Concat([]string{shop, reports, ini}, fleet)...)} {
		if len(check.Budgets) != len(limits) {
			t.Fatalf("%s: %+v", source, check.Budgets)
		}
		var said string
		for _, p := range check.Problems {
			said += p.Rule + ": " + p.Message + "\n"
		}
		for i, l := range limits {
			if b := check.Budgets[i]; b.Owner != l.owner || b.Claimed.Or(0) != l.claimed || b.Allowed != l.allowed {
				t.Errorf("%s: got %+v, want %+v", source, b, l)
			}
			if over := fmt.Sprintf("= %d connections, but %s allows %d.", l.claimed, l.owner, l.allowed); strings.Contains(said, over) != (l.claimed > l.allowed) {
				t.Errorf("%s, on %s:\n%s", source, l.owner, said)
			}
		}
		if strings.Contains(said, "server_timeout") {
			t.Errorf("%s goes by the analyst's timeout:\n%s", source, said)
		}
	}
	for path, foreign := range map[string]string{
		"/api/v1/alerts": "DatabaseConnectionsNearLimit", "/api/v1/advice": "analyst|monitor|idle timeout, 10 min", "/database": `\d, read-only`,
	} {
		if _, body := d.get(path); regexp.MustCompile(foreign).MatchString(body) {
			t.Errorf("%s takes another role's limit or setting for ours:\n%s", path, body)
		}
	}

	if err := server.Stop(); err != nil {
		t.Fatal(err)
	}
	d.await("/database", "(?s)The monitor cannot see.*No fresh data on its limits")
	d.await("/metrics", `poolwatch_target_up\{target="`+server.Addr()+`/postgres"\} 0\n`)
}
