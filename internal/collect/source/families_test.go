package source

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// page writes "name value" pairs as metrics with a common prefix and labels. A name may bring a further label after a comma.
func page(prefix, labels string, pairs ...string) string {
	var text strings.Builder
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, " ")
		name, own, _ := strings.Cut(name, ",")
		fmt.Fprintf(&text, "%s%s{%s} %s\n", prefix, name, strings.Trim(labels+","+own, ","), value)
	}
	return text.String()
}

func micrometer(pool string, pairs ...string) string {
	return page("hikaricp_connections", fmt.Sprintf("pool=%q", pool), pairs...)
}

// poolsIn describes each pool of a page as "name driver max min total idle active waiting".
func poolsIn(t *testing.T, text string) (pools []string) {
	t.Helper()
	reading, err := ReadSaved("page", strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	say := func(n frame.Maybe[int]) string {
		if !n.IsKnown() {
			return "-"
		}
		return fmt.Sprint(n.Or(0))
	}
	for _, p := range reading.Feeds[0].Pools {
		f := p.Frames[0]
		waiting := frame.KnownIf(p.Facts.Has(frame.FactWaiters), int(f.Waiters.Last))
		pools = append(pools, fmt.Sprintf("%s %s %s %s %d %d %d %s",
			p.Name, p.Driver, say(p.Settings.Max), say(p.Settings.MinIdle), f.Total.Last, f.Idle.Last, f.Active.Last, say(waiting)))
	}
	return pools
}

// examples has one pool in each family's names, by its title.
var examples = map[string]struct{ page, want string }{
	"HikariCP through Micrometer": {
		micrometer("orders", " 7.0", "_idle 3.0", "_active 4.0", "_pending 2.0", "_max 9.0", "_min 1.0"),
		"orders hikari 9 1 7 3 4 2",
	},
	"HikariCP's own": {
		page("hikaricp_", `pool="orders"`, "connections 7", "idle_connections 3", "active_connections 4", "pending_threads 2", "max_connections 9", "min_connections 1"),
		"orders hikari 9 1 7 3 4 2",
	},
	"pgxpoolprometheus": {
		page("pgxpool_", `db_name="orders"`, "total_conns 8", "constructing_conns 1", "idle_conns 3", "acquired_conns 4", "max_conns 9"),
		"orders pgx 9 - 7 3 4 -",
	},
	"otelpgx": {
		page("pgxpool_", `db_client_connection_pool_name="orders"`, "total_connections 7", "idle_connections 3", "acquired_connections 4", "max_connections 9"),
		"orders pgx 9 - 7 3 4 -",
	},
	"client_golang's DBStats": {
		page("go_sql_", `db_name="orders"`, "open_connections 7", "idle_connections 3", "in_use_connections 4", "max_open_connections 0"),
		"orders database/sql - - 7 3 4 -",
	},
	"sqlstats, as in Grafana": {
		page("go_sql_stats_connections_", `db_name="orders"`, "open 7", "idle 3", "in_use 4", "max_open 9"),
		"orders database/sql 9 - 7 3 4 -",
	},
	"OpenTelemetry": {
		page("db_client_connection_", `db_client_connection_pool_name="orders"`,
			`count,db_client_connection_state="idle" 3`, `count,db_client_connection_state="used" 4`, "pending_requests 2", "max 9", "idle_min 1"),
		"orders other 9 1 7 3 4 2",
	},
	"OpenTelemetry, before 1.26": {
		page("db_client_connections_", `pool_name="orders"`, `usage,state="idle" 3`, `usage,state="used" 4`, "pending_requests 2", "max 9", "idle_min 1"),
		"orders other 9 1 7 3 4 2",
	},
	"Spring's data sources": {
		page("jdbc_connections_", `name="orders"`, "idle 3", "active 4", "max 9", "min 1"),
		"orders other 9 1 7 3 4 -",
	},
	"PgBouncer": {
		page("pgbouncer_pools_", `database="shop",user="app"`, "server_idle_connections 1", "server_used_connections 2", "server_active_connections 4", "client_waiting_connections 2") +
			page("pgbouncer_pools_", `database="pgbouncer",user="pgbouncer"`, "server_active_connections 0") +
			page("pgbouncer_databases_", `name="shop",database="shop_live"`, "pool_size 9"),
		"shop/app pgbouncer 9 - 7 3 4 2",
	},
}

func TestEveryFamilyIsReadAlsoBehindAPrefixAndHoweverItWasSaved(t *testing.T) {
	for _, f := range families {
		example := examples[f.title]
		for form, text := range map[string]string{
			"plain":     example.page,
			"prefixed":  "my_app_" + strings.ReplaceAll(example.page, "\n", "\nmy_app_") + "up 1\n",
			"commas":    strings.ReplaceAll(example.page, `"}`, `",}`),
			"Windows":   "\ufeff# HELP nothing\r\n\r\n" + strings.ReplaceAll(example.page, "\n", "\r\n"),
			"unended":   strings.TrimSpace(example.page),
			"timed":     strings.ReplaceAll(example.page, "\n", " 1700000000000\n"),
			"exemplars": strings.ReplaceAll(example.page, "\n", " # {trace_id=\"a\"} 1\n") + "# EOF\n",
		} {
			t.Run(f.title+"/"+form, func(t *testing.T) {
				if got := poolsIn(t, text); !slices.Equal(got, []string{example.want}) {
					t.Errorf("got %q, want %q", got, example.want)
				}
			})
		}
	}
}

func TestEachPoolIsCountedOnce(t *testing.T) {
	hikari := examples["HikariCP through Micrometer"]
	spring := func(name, limit string) string {
		return page("jdbc_connections_", fmt.Sprintf("name=%q", name), "idle 3", "active 4", "max "+limit)
	}
	sql := func(prefix, labels string) string {
		return page(prefix+"go_sql_", labels, "idle_connections 3", "in_use_connections 4")
	}
	for name, c := range map[string]struct {
		page string
		want []string
	}{
		"Spring repeats it under another name": {hikari.page + spring("dataSource", "9"), []string{hikari.want}},
		"an agent repeats it":                  {hikari.page + examples["OpenTelemetry"].page, []string{hikari.want}},
		"the page repeats its lines":           {hikari.page + hikari.page, []string{hikari.want}},
		"Spring has a second pool":             {hikari.page + spring("dataSource", "9") + spring("tomcat", "50"), []string{hikari.want, "tomcat other 50 - 7 3 4 -"}},
		"only a further label tells two apart": {
			sql("", `db_name="db",role="read"`) + sql("", `db_name="db",role="write"`),
			[]string{"db/read database/sql - - 7 3 4 -", "db/write database/sql - - 7 3 4 -"},
		},
		"only a prefix tells two apart": {sql("a_", "") + sql("b_", ""), []string{"a database/sql - - 7 3 4 -", "b database/sql - - 7 3 4 -"}},
		"a gauge is NaN":                {micrometer("orders", "_idle 3", "_active 4", "_pending NaN"), []string{"orders hikari - - 7 3 4 -"}},
	} {
		if got := poolsIn(t, c.page); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
