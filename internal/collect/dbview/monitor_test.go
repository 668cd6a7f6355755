package dbview

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/lab/local"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/internal/report"
)

func start(tb testing.TB, dsn string) *Monitor {
	m, err := New(dsn)
	if err != nil {
		tb.Fatal(err)
	}
	var running sync.WaitGroup
	running.Go(func() { m.Run(tb.Context()) })
	tb.Cleanup(running.Wait)
	return m
}

func await(tb testing.TB, m *Monitor, what string, holds func(report.Database, report.DatabaseSample) bool) report.Database {
	tb.Helper()
	return localtest.Await(tb, what, func() (report.Database, error) {
		view := m.View()
		if sample, ok := view.Latest(); !ok || !holds(view, sample) {
			return view, fmt.Errorf("problem %q, sessions %+v", view.Problem, sample.Sessions)
		}
		return view, nil
	})
}

func connect(tb testing.TB, dsn string) *pgx.Conn {
	conn, err := pgx.Connect(tb.Context(), dsn)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

// queueOnOneRow leaves n sessions waiting behind the one whose pid it returns.
func queueOnOneRow(tb testing.TB, dsn string, n int) uint32 {
	localtest.Exec(tb, dsn, "CREATE TABLE account AS SELECT 1 AS id, '' AS card")
	blocker := connect(tb, dsn)
	if _, err := blocker.Exec(tb.Context(), "BEGIN; UPDATE account SET card = 'card-4111' WHERE id = 1"); err != nil {
		tb.Fatal(err)
	}
	for range n {
		var waiting sync.WaitGroup
		conn := connect(tb, dsn)
		waiting.Go(func() { _, _ = conn.Exec(tb.Context(), "UPDATE account SET card = 'card-5500' /* card-6011 */") })
		tb.Cleanup(waiting.Wait)
	}
	return blocker.PgConn().PID()
}

func blockedBy(pid uint32) func(report.Session) bool {
	return func(s report.Session) bool { return slices.Contains(s.BlockedBy, pid) }
}

func requireNoSecret(t *testing.T, view report.Database) {
	t.Helper()
	text, err := json.Marshal(view)
	if err != nil || strings.Contains(string(text), "card-") || strings.Contains(string(text), "hunter2") {
		t.Errorf("the view holds a secret (%v): %s", err, text)
	}
}

func as(role, dsn string) string {
	return strings.Replace(dsn, "//postgres@", "//"+role+":hunter2@", 1)
}

func TestPostgresShowsWhoBlocksWhomAndWhatToGrant(t *testing.T) {
	t.Parallel()
	dsn := localtest.Postgres(t, local.PostgresOptions{}).DSN()
	localtest.Exec(t, dsn, "CREATE ROLE watcher LOGIN")
	blocker := queueOnOneRow(t, dsn, 10)
	m := start(t, as("watcher", dsn)+"&pool_max_conns=9")

	await(t, m, "the hint", func(v report.Database, s report.DatabaseSample) bool {
		return s.Counts[report.SessionHidden] == 11 && strings.Contains(v.Problem, `GRANT pg_read_all_stats TO "watcher"`)
	})
	localtest.Exec(t, dsn, "GRANT pg_read_all_stats TO watcher")
	view := await(t, m, "the queue and its blocker", func(v report.Database, s report.DatabaseSample) bool {
		return v.Problem == "" && s.Counts[report.SessionLocked] == 10 && s.Counts[report.SessionIdleInTransaction] == 1 &&
			slices.ContainsFunc(s.Sessions, blockedBy(blocker))
	})
	sample, _ := view.Latest()
	asked := 0
	for _, s := range sample.Sessions {
		asked += min(1, len(s.BlockedBy))
		if s.State == report.SessionLocked && s.Statement != "UPDATE account SET card = ?" {
			t.Errorf("statement %q", s.Statement)
		}
	}
	if asked > blockerLookups {
		t.Errorf("%d look-ups in one sample", asked)
	}
	requireNoSecret(t, view)
}

func TestPostgresKeepsWorkingWhileFullAndReconnects(t *testing.T) {
	t.Parallel()
	server := localtest.Postgres(t, local.PostgresOptions{MaxConnections: 8, Settings: map[string]string{"idle_session_timeout": "1h"}})
	localtest.Exec(t, server.DSN(), `CREATE ROLE shop LOGIN CONNECTION LIMIT 4; CREATE ROLE watcher LOGIN IN ROLE pg_read_all_stats;
		ALTER ROLE shop SET idle_session_timeout = '5min'; ALTER ROLE shop SET lock_timeout = 1500`)
	m := start(t, as("watcher", server.DSN()))
	await(t, m, "a first look", func(_ report.Database, s report.DatabaseSample) bool { return s.Counts.Sum() == 0 })

	for range 4 {
		connect(t, as("shop", server.DSN()))
	}
	if _, err := Once(t.Context(), as("watcher", server.DSN())); err == nil || !strings.Contains(err.Error(), "53300") {
		t.Fatalf("the server is not full: %v", err)
	}
	view := await(t, m, "the role at its limit", func(v report.Database, _ report.DatabaseSample) bool {
		return slices.Equal(v.Limits.Named, []report.NamedLimit{{Role: "shop", Limit: 4, Sessions: 4}})
	})
	settings := view.SettingsFor(report.Login{Role: "shop"})
	if settings.IdleSession != frame.Known(5*time.Minute) || settings.Lock != frame.Known(1500*time.Millisecond) || view.Timeouts.IdleSession != time.Hour {
		t.Errorf("the role has %+v, and the server %+v", settings, view.Timeouts)
	}
	if view.Limits.MaxConnections-view.Limits.Reserved != 5 || view.ReadOnly {
		t.Errorf("limits %+v, read-only %v", view.Limits, view.ReadOnly)
	}

	if err := server.Stop(); err != nil {
		t.Fatal(err)
	}
	requireNoSecret(t, await(t, m, "the problem", func(v report.Database, _ report.DatabaseSample) bool { return v.Problem != "" }))
	await(t, m, "the view to be down", func(v report.Database, _ report.DatabaseSample) bool {
		return report.Snapshot{Now: v.Failed, Databases: []report.Database{v}}.Sources()[0].Down
	})
	if err := server.Start(t.Context()); err != nil {
		t.Fatal(err)
	}
	back := await(t, m, "a new connection", func(v report.Database, s report.DatabaseSample) bool { return v.Problem == "" && s.Counts.Sum() == 0 })
	if !back.Failed.After(view.Failed) {
		t.Error("it does not remember that the server was away")
	}
}

func TestAnUnreadableConnectionStringIsNotQuoted(t *testing.T) {
	for _, dsn := range []string{"postgres://u:hunter2%zz@h/db", "mysql://u:hunter2%zz@h/db", "u:hunter2@tcp(h", "hunter2"} {
		if _, err := New(dsn); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", dsn, err)
		}
	}
}

func TestOneLongQueueDoesNotHideAnothersBlocker(t *testing.T) {
	var locked []*report.Session
	for pid, statement := range []string{"a", "a", "a", "a", "b", "b"} {
		locked = append(locked, &report.Session{PID: uint32(pid), Statement: statement, StateAge: time.Duration(10-pid) * time.Second})
	}
	if asked := longestWaiting(locked); !slices.Equal(asked, []uint32{0, 4, 1}) {
		t.Errorf("it asks about %v", asked)
	}
}

// starved is a server that gets the processor only at each whole second.
type starved struct{ server }

func awaitTurn() { time.Sleep(time.Until(time.Now().Add(time.Second - 1).Truncate(time.Second))) }

func (starved) describe(context.Context, *report.Database) error {
	awaitTurn()
	return nil
}

func (starved) sessions(context.Context) ([]report.Session, error) {
	awaitTurn()
	return nil, nil
}

func TestEveryLookAtAStarvedServerShowsItsDelay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := &Monitor{server: starved{}}
		var view report.Database
		for range 4 {
			if err := m.look(t.Context(), &view); err != nil {
				t.Fatal(err)
			}
			time.Sleep(describeEvery + 300*time.Millisecond)
		}
		for _, sample := range view.Samples[1:] {
			if sample.Took != 700*time.Millisecond {
				t.Errorf("a look that waited 700 ms for its turn took %s", sample.Took)
			}
		}
	})
}

func TestLooksDoNotKeepInStepWithAServersTurns(t *testing.T) {
	const period, turn, rests = report.DatabaseInterval / 2, 10 * time.Millisecond, 1000
	var inTurn int
	for range rests {
		if restAfter(16*time.Millisecond)%period < turn {
			inTurn++
		}
	}
	if inTurn > rests/4 {
		t.Errorf("%d of %d looks after a slow one came in the server's next turns", inTurn, rests)
	}
}
