package rehearse

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
	"github.com/poolwatch/poolwatch/internal/pause"
	"github.com/poolwatch/poolwatch/internal/report"
)

func TestALeakDuringAnOverloadIsTwoFindings(t *testing.T) {
	t.Parallel()
	both := scenario("both", func(v Variation) workload {
		// The burst has patient callers, who leave the leak something to take.
		crowd := v.at(1.3, oneIn(50, findCoupon, query(v.Hold)))
		crowd.deadline = time.Minute
		return workload{tuning: v.warm(), calm: []traffic{v.usual()}, trouble: []traffic{crowd}}
	})
	active := func(o Outcome, cause report.Cause) bool {
		return slices.ContainsFunc(o.Report.Findings, func(f report.Finding) bool { return f.Cause == cause && f.Active() })
	}
	enough := func(o Outcome) bool { return active(o, diagnose.Leak) && active(o, diagnose.Overload) }
	o := record(t, "leak+overload/both", Run{Drill: both, Variation: quick(1), Trouble: patience, Enough: enough})
	requireOnly(t, o, diagnose.Leak, diagnose.Overload)
	if !enough(o) || o.Report.Findings[0].Cause != diagnose.Leak {
		t.Errorf("want the leak and then the overload\n%s", describe(o))
	}
}

func TestAFailoverToAReadOnlyServerIsNoPoolTrouble(t *testing.T) {
	t.Parallel()
	failover := scenario("failover", func(v Variation) workload {
		write := v.at(v.Use, func(ctx context.Context, s *service, caller int64) error {
			return s.exec(ctx, "UPDATE stock SET units = 0 WHERE product = $1 RETURNING pg_sleep($2)", 1+caller%stockRows, v.Hold.Seconds())
		})
		return workload{tuning: v.warm(), setup: stockTable, dial: v.Dial, calm: []traffic{write}, trouble: []traffic{write},
			inject: func(ctx context.Context, env *environment) error {
				standby, err := env.startServer(ctx, stockTable+"; ALTER ROLE shop SET default_transaction_read_only = on")
				if err != nil {
					return err
				}
				address := standby.Addr()
				env.network.upstream.Store(&address)
				return env.server.Kill()
			}}
	})
	o := record(t, "unexplained/read-only", Run{Drill: failover, Variation: quick(1), Trouble: patience, Enough: untilFound(report.CauseUnexplained)})
	requireOnly(t, o)
	requireSaid(t, o, "read-only")
}

func TestAStarvedDatabaseIsNotOneSlowStatement(t *testing.T) {
	t.Parallel()
	starved := scenario("starved", func(v Variation) workload {
		steady := v.usual()
		steady.deadline = time.Minute
		return workload{tuning: v.warm(), calm: []traffic{steady}, trouble: []traffic{steady}, inject: starve}
	})
	o := record(t, "unexplained/starved-server", Run{Drill: starved, Variation: quick(2), Trouble: patience, Enough: untilFound(report.CauseUnexplained)})
	requireOnly(t, o)
	requireSaid(t, o, "")
}

// starve gives the server's sessions a sliver of the processor, as a CPU limit does.
func starve(ctx context.Context, env *environment) error {
	conn, err := pgx.Connect(ctx, env.server.DSN())
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	var pids []int
	err = conn.QueryRow(ctx, "SELECT array_agg(pid) FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()").Scan(&pids)
	var throttling sync.WaitGroup
	throttling.Go(func() { throttle(ctx, 150*time.Millisecond, 10*time.Millisecond, pids...) })
	env.atEnd(throttling.Wait)
	return err
}

func throttle(ctx context.Context, stopped, running time.Duration, pids ...int) {
	signal := func(s syscall.Signal) {
		for _, pid := range pids {
			_ = syscall.Kill(pid, s)
		}
	}
	for pause.For(ctx, running) {
		signal(syscall.SIGSTOP)
		pause.For(ctx, stopped)
		signal(syscall.SIGCONT)
	}
}

// announcer is the dashboard of a process that is to be paused: it tells its parent what to watch.
type announcer struct{}

func (announcer) Watch(sources Sources) error               { return json.NewEncoder(os.Stdout).Encode(sources) }
func (announcer) Latest() (*report.Report, <-chan struct{}) { return nil, nil }

const asApplication = "REHEARSE_AS_APPLICATION"

func TestMain(m *testing.M) {
	if os.Getenv(asApplication) == "" {
		os.Exit(m.Run())
	}
	transactions := scenario("transactions", func(v Variation) workload {
		steady := v.at(v.Use, checkout{query: v.Hold, payment: time.Millisecond}.pay)
		return workload{tuning: v.warm(), trouble: []traffic{steady}}
	})
	v := Vary(2)
	v.Calm = 0
	if _, err := (Run{Drill: transactions, Variation: v, Trouble: time.Minute, Dashboard: announcer{}}).Execute(context.Background()); err != nil {
		os.Exit(1)
	}
}

func TestAThrottledApplicationIsNotIdleInTransaction(t *testing.T) {
	t.Parallel()
	application := exec.CommandContext(t.Context(), os.Args[0])
	application.Env = append(os.Environ(), asApplication+"=1")
	stdout, err := application.StdoutPipe()
	if err := errors.Join(err, application.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = application.Wait() })
	var sources Sources
	dashboard := recording(t, "unexplained/throttled-application")
	if err := errors.Join(json.NewDecoder(stdout).Decode(&sources), dashboard.Watch(sources)); err != nil {
		t.Fatal(err)
	}

	pause.For(t.Context(), shortCalm)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	var throttling sync.WaitGroup
	defer throttling.Wait()
	defer cancel()
	throttling.Go(func() { throttle(ctx, 330*time.Millisecond, 40*time.Millisecond, application.Process.Pid) })
	o := Outcome{Pool: sources.Pool, troubleBegan: time.Now()}
	Run{Dashboard: dashboard, Enough: untilFound(report.CauseUnexplained), Progress: func(string, float64) {}}.follow(ctx, "", &o, &callerCounts{})
	requireOnly(t, o)
	requireSaid(t, o, "stood still")
}

// requireSaid fails unless the harm is reported as unexplained, in these words.
func requireSaid(t *testing.T, o Outcome, words string) {
	t.Helper()
	if !slices.ContainsFunc(o.Report.Findings, func(f report.Finding) bool {
		return f.Cause == report.CauseUnexplained && strings.Contains(f.Summary, words)
	}) {
		t.Errorf("no unexplained finding says %q\n%s", words, describe(o))
	}
}
