package rehearse

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
	"github.com/poolwatch/poolwatch/internal/lab/corpustest"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

const (
	// shortCalm is less history than the drills promise to need.
	shortCalm = 5 * time.Second
	// patience is how long the trouble goes on, on a busy machine, for its cause to be named.
	patience = 25 * time.Second
	// aftermath is how long a run goes on after that, for a wrong cause to show.
	aftermath = 1500 * time.Millisecond
)

func TestMain(m *testing.M) {
	drills := append(Drills(), onPgx.generated())
	for _, on := range sqlStacks {
		drills = append(drills, on.generated())
	}
	exitIfApplication(drills)
	m.Run()
}

// together runs subtests a few at a time. They mostly wait, so that is more than there are processors.
func together[Case any](t *testing.T, atOnce int, cases []Case, name func(Case) string, test func(*testing.T, Case)) {
	var running sync.WaitGroup
	slots := make(chan struct{}, atOnce)
	for _, c := range cases {
		slots <- struct{}{}
		running.Go(func() {
			defer func() { <-slots }()
			t.Run(name(c), func(t *testing.T) { test(t, c) })
		})
	}
	running.Wait()
}

func drillName(d Drill) string { return d.Name }

func quick(seed uint64) Variation {
	v := Vary(seed)
	v.Calm = shortCalm
	return v
}

func execute(t *testing.T, run Run) Outcome {
	t.Helper()
	outcome, err := run.Execute(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return outcome
}

// recorded is a private dashboard whose snapshots may become a case of the corpus.
type recorded struct {
	Dashboard
	recorder *corpustest.Recorder
}

func (d recorded) Latest() (*report.Report, <-chan struct{}) {
	rep, newer := d.Dashboard.Latest()
	if rep != nil {
		d.recorder.Add(rep.Snapshot)
	}
	return rep, newer
}

func recording(t *testing.T, name string) Dashboard {
	t.Helper()
	dashboard, stop, err := startPrivate(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stop)
	return recorded{dashboard, corpustest.Record(t, name)}
}

// record is execute for a run that is the source of a case in the corpus.
func record(t *testing.T, name string, run Run) Outcome {
	t.Helper()
	run.Dashboard = recording(t, name)
	return execute(t, run)
}

// untilFound ends a run a little after all the causes have been named.
func untilFound(causes ...report.Cause) func(Outcome) bool {
	return func(o Outcome) bool {
		for _, cause := range causes {
			if !o.Found(cause) {
				return false
			}
		}
		return time.Since(o.Findings[len(o.Findings)-1].At) >= aftermath
	}
}

// requireOnly fails if a cause other than those, or "unexplained", was ever named.
func requireOnly(t *testing.T, o Outcome, causes ...report.Cause) {
	t.Helper()
	for _, s := range o.Findings {
		if s.Cause != report.CauseUnexplained && !slices.Contains(causes, s.Cause) {
			t.Errorf("wrong cause %s\n%s", s.Cause, describe(o))
		}
	}
}

// requireNamed is requireOnly, and also fails if that cause was not.
func requireNamed(t *testing.T, o Outcome, cause report.Cause) {
	t.Helper()
	requireOnly(t, o, cause)
	if !o.Found(cause) {
		t.Fatalf("%s was never named\n%s", cause, describe(o))
	}
}

// describe lists the findings and the frames behind them.
func describe(o Outcome) string {
	var b strings.Builder
	for _, s := range o.Findings {
		fmt.Fprintf(&b, "%+.2fs %s: %s %q\n", s.At.Sub(o.troubleBegan).Seconds(), s.Cause, s.Summary, s.Evidence)
	}
	for _, f := range o.Window().Timeline(report.Range{From: o.troubleBegan.Add(-time.Second), To: o.troubleBegan.Add(7 * time.Second)}, frame.FrameLength).Pool {
		fmt.Fprintf(&b, "%+.2fs total %d active %.1f waiters %d full %s came %d left %d timeouts %d hold %s wait %s opened %v closed %v lag %s %v\n",
			f.End.Sub(o.troubleBegan).Seconds(), f.Total.Last, f.Active.Mean, f.Waiters.Last, words.Duration(f.Full), f.Attempts, f.Released, f.Timeouts,
			words.Duration(f.Hold.Mean()), words.Duration(f.WaitQuantile(0.99)), f.Opened, f.Closed, words.Duration(f.Lag), f.Errors)
	}
	return b.String()
}

func TestEachDrillIsNamedForItsCause(t *testing.T) {
	blames := map[report.Cause]string{
		diagnose.Leak: "findCoupon", diagnose.NestedAcquire: "lookUpPrice", diagnose.IdleInTransaction: "checkout.pay",
		diagnose.SlowQuery: "FROM orders", diagnose.LockContention: "UPDATE stock",
		diagnose.HeldIdle: "invoice.mail", diagnose.SlowCommit: "standby", diagnose.ServerBusy: "analytics", diagnose.LoginRefused: "shop",
	}
	together(t, 4, Drills(), drillName, func(t *testing.T, drill Drill) {
		cause := report.Cause(drill.Name)
		o := record(t, drill.Name+"/drill-1", Run{Drill: drill, Variation: quick(1), Trouble: patience, Enough: untilFound(cause)})
		requireNamed(t, o, cause)
		i := slices.IndexFunc(o.Findings, func(s ShownFinding) bool { return s.Cause == cause })
		if f := o.Findings[i]; !strings.Contains(f.Blame, blames[cause]) || len(f.Evidence) == 0 || f.Do == "" || f.Avoid == "" {
			t.Errorf("incomplete finding, or it does not blame %q: %+v", blames[cause], f)
		}
	})
}
