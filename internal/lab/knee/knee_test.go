package knee

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/poolwatch/poolwatch/internal/lab/local"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
)

func statementsOf(t *testing.T, text string) (statements []string, slept time.Duration) {
	t.Helper()
	script, err := Parse(text)
	if err == nil {
		exec := func(s string) error { statements = append(statements, strings.TrimSpace(s)); return nil }
		err = script.run(variables{"client_id": 3, "scale": 1}, rand.New(rand.NewPCG(1, 1)), exec, func(d time.Duration) { slept += d })
	}
	if err != nil {
		t.Fatal(err)
	}
	return statements, slept
}

func TestAScriptRunsAsPgbenchWouldRunIt(t *testing.T) {
	statements, slept := statementsOf(t, "-- an order\r\n\r\n\\SET Id random(7, 7) * 2 + :client_id % 2 -- odd\r\n\\set low least(-:id, 100 / :scale)\r\n"+
		"BEGIN;\r\nSELECT :id::int,\r\n  :low, '10:30', :other; -- two lines\r\n\\sleep 5ms\r\n\\sleep :client_id us\r\nCOMMIT")
	want := "BEGIN;|SELECT 15::int,\n-15, '10:30', :other; -- two lines|COMMIT"
	if got := strings.Join(statements, "|"); got != want || slept != 5003*time.Microsecond {
		t.Errorf("got %q and %s, want %q", got, slept, want)
	}
}

func TestAWrongScriptNamesItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"SELECT 1;\n\\set a :b":                   `2: :b is not set`,
		"\\set a random_zipfian(1, 9, 1.5)":       "1: a value may have",
		"\n\\if :a\nSELECT 1;":                    `2: \if cannot be used`,
		"\\sleep 1 hour":                          "1: ",
		"-- nothing":                              "no statement",
		"\\set a " + strings.Repeat("(", 100_000): "longer than the limit",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: %v, want %s", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("\\set a random(1, 9) / :scale\n\\sleep :a ms\nSELECT :a;")
	f.Fuzz(func(_ *testing.T, text string) {
		if script, err := Parse(text); err == nil {
			_ = script.run(variables{}, rand.New(rand.NewPCG(1, 1)), func(string) error { return nil }, func(time.Duration) {})
		}
	})
}

func sweepOf(t *testing.T, dsn, text string) Sweep {
	script, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return Sweep{DSN: dsn, Script: script, Max: 8, Repeats: 1, Step: time.Millisecond, LatencyLimit: time.Minute}
}

func TestASweepFindsTheKneeOrSaysThatThereIsNone(t *testing.T) {
	t.Parallel()
	dsn := localtest.Database(t)
	// With one lock, a second client adds nothing; with none, each adds as much as the first.
	serial := sweepOf(t, dsn, "SELECT pg_advisory_xact_lock(1), pg_sleep(0.2);")
	serial.Levels, serial.Max, serial.Step = []int{1, 2}, 3, 2*time.Second
	result, err := serial.Run(t.Context())
	if err != nil || !result.Knee.IsKnown() {
		t.Errorf("one lock: %+v, %v", result, err)
	}
	free := sweepOf(t, dsn, "SELECT pg_sleep(0.5);")
	free.Levels = []int{1, 2}
	result, err = free.Run(t.Context())
	if text := Text(result); err != nil || !strings.Contains(text, "No knee was found") {
		t.Errorf("no lock: %v\n%s", err, text)
	}
}

func TestASweepStaysInsideItsLimits(t *testing.T) {
	t.Parallel()
	dsn := localtest.Postgres(t, local.PostgresOptions{MaxConnections: 9}).DSN()
	if result, err := sweepOf(t, dsn, "SELECT 1").Run(t.Context()); err != nil || result.Curve[len(result.Curve)-1].Concurrency != 4 {
		t.Errorf("with 6 sessions free: %+v, %v", result, err)
	}
	slow := sweepOf(t, dsn, "SELECT pg_sleep(600)")
	slow.LatencyLimit = 50 * time.Millisecond
	if result, err := slow.Run(t.Context()); err != nil || len(result.Curve) != 1 || !strings.Contains(result.Ended, "latency") {
		t.Errorf("past the latency limit: %+v, %v", result, err)
	}
}

func TestASweepWritesOnlyWhenAllowed(t *testing.T) {
	t.Parallel()
	dsn := localtest.Database(t)
	localtest.Exec(t, dsn, "CREATE TABLE t (n int)")
	rows := func() (n int) {
		conn, err := pgx.Connect(t.Context(), dsn)
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close(t.Context())
		if err := conn.QueryRow(t.Context(), "SELECT count(*) FROM t").Scan(&n); err != nil {
			t.Fatal(err)
		}
		return n
	}
	for _, text := range []string{"INSERT INTO t VALUES (1)", "BEGIN READ\n WRITE;\nINSERT INTO t VALUES (1);\nCOMMIT;"} {
		if _, err := sweepOf(t, dsn, text).Run(t.Context()); !errors.Is(err, errWrites) || rows() != 0 {
			t.Errorf("%s: %v", text, err)
		}
	}
	allowed := sweepOf(t, dsn, "INSERT INTO t VALUES (:client_id)")
	allowed.AllowWrites = true
	if _, err := allowed.Run(t.Context()); err != nil || rows() == 0 {
		t.Errorf("with writes allowed: %v", err)
	}
}
