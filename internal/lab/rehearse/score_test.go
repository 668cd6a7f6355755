//go:build long

package rehearse

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/judge"
	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
	"github.com/poolwatch/poolwatch/internal/lab/corpustest"
	"github.com/poolwatch/poolwatch/internal/report"
)

var (
	firstSeed = flag.Uint64("first-seed", 1, "of the generated services")
	services  = flag.Int("services", 200, "how many to generate")
	atOnce    = flag.Int("at-once", 5, "how many of them run at a time")
	keepIn    = flag.String("keep-in", "", "a folder for their recordings; a service that has one there is judged from it, and not run again")
)

const (
	// The calm before a trouble, how long a healthy service is watched, and how long a run goes on after its first finding.
	generatedCalm, healthySpan, afterFinding = 15 * time.Second, 30 * time.Second, 7 * time.Second
	// troublePatience is on top of a ramp.
	troublePatience = 40 * time.Second
)

// ofTheApplication are the causes that need no view of the database.
var ofTheApplication = []report.Cause{
	diagnose.Leak, diagnose.IdleInTransaction, diagnose.HeldIdle, diagnose.NestedAcquire, diagnose.ApplicationPaused, diagnose.LoginRefused, diagnose.ReadOnly,
}

// TestGeneratedServices logs the score in docs/figures.md.
func TestGeneratedServices(t *testing.T) {
	with, without := scoreOn(t, onPgx)
	if 100*with.right[""] < 95*with.troubled[""] || 100*with.wrong > *services || with.falseAlarms > 0 {
		t.Error("want 95% right, at most 1% with a wrong cause, and no finding on a healthy service")
	}
	if 100*without.right[""] < 95*without.troubled[""] || without.wrong > 0 || without.falseAlarms > 0 {
		t.Error("without the view, want the application's causes named, and none wrong")
	}
}

func TestGeneratedServicesOnDatabaseSQL(t *testing.T) {
	with, _ := scoreOn(t, sqlStacks...)
	if 100*with.right[""] < 90*with.troubled[""] || 100*(with.wrong+with.falseAlarms) > 2**services {
		t.Error("want 90% right, and at most 2% with a wrong cause")
	}
}

// scoreOn gives each round of the troubles to the next stack. Each service is judged
// from its recording twice: with the database's view, and without.
func scoreOn(t *testing.T, stacks ...stack) (with, without score) {
	stackOf := func(seed uint64) stack { return stacks[int(seed)/(len(troubles)+healthyTurns)%len(stacks)] }
	folder := *keepIn
	if folder == "" {
		folder = t.TempDir()
	}
	var seeds []uint64
	for i := range uint64(*services) {
		seeds = append(seeds, *firstSeed+i)
	}
	fileOf := func(seed uint64) string {
		return filepath.Join(folder, fmt.Sprint(seed, "-", stackOf(seed).name, corpustest.Suffix))
	}
	unrecorded := slices.DeleteFunc(slices.Clone(seeds), func(seed uint64) bool {
		_, err := os.Stat(fileOf(seed))
		return err == nil
	})
	runSteadily(t, *atOnce, unrecorded, func(t *testing.T, seed uint64, turn *turn) bool {
		return runGenerated(t, seed, stackOf(seed), fileOf(seed), turn)
	})
	// Judging them takes processor time that the services must not miss.
	for _, seed := range seeds {
		s := generate(seed, stackOf(seed))
		with.add(t, fmt.Sprintf("%d: ", seed), s, findingsOf(t, fileOf(seed), true), true)
		without.add(t, fmt.Sprintf("%d without the view: ", seed), s, findingsOf(t, fileOf(seed), false), slices.Contains(ofTheApplication, s.cause()))
	}
	t.Logf("with the database's view:\n%s", &with)
	t.Logf("without, of the application's causes:\n%s", &without)
	return with, without
}

// runGenerated records a service, unless its turn is void.
func runGenerated(t *testing.T, seed uint64, on stack, file string, turn *turn) bool {
	s := generate(seed, on)
	dashboard, stop, err := startPrivate(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer stop()
	recorder := &corpustest.Recorder{}
	run := Run{Drill: on.generated(), Variation: Variation{Seed: seed, Calm: generatedCalm}, Trouble: troublePatience, Dashboard: recorded{dashboard, recorder}}
	switch {
	case s.trouble == nil:
		run.Trouble = healthySpan
	case s.onset == fromBirth:
		run.Variation.Calm = 0
	case s.onset == creeping:
		run.Trouble += s.ramp
	}
	run.Progress = func(_ string, done float64) {
		if done > 0 {
			turn.started()
		}
	}
	run.Enough = func(o Outcome) bool {
		i := slices.IndexFunc(o.Findings, func(f ShownFinding) bool { return f.Cause == s.cause() })
		return turn.void(o.began) || i >= 0 && time.Since(o.Findings[i].At) >= afterFinding
	}
	if turn.void(execute(t, run).began) {
		return false
	}
	if err := recorder.Write(file); err != nil {
		t.Fatal(err)
	}
	return true
}

// findingsOf returns the first finding of each cause, in the order in which an operator saw them.
func findingsOf(t *testing.T, file string, withView bool) []ShownFinding {
	var j judge.Judge
	var o Outcome
	j.AdviceOnDemand = true
	for snapshot := range corpustest.Play(t, file) {
		if !withView {
			snapshot.Databases = nil
		}
		for _, w := range snapshot.Pools {
			o.Pool = w.PoolKey
		}
		o.note(j.Report(snapshot))
	}
	return o.Findings
}

// score counts services by their onset, and all under the empty one.
type score struct {
	troubled, right             map[onset]int
	wrong, healthy, falseAlarms int
}

// add counts one service. Unless its cause must be named, only a wrong one counts against it.
func (c *score) add(t *testing.T, prefix string, s *sample, findings []ShownFinding, mustName bool) {
	if c.troubled == nil {
		c.troubled, c.right = map[onset]int{}, map[onset]int{}
	}
	wrong := slices.ContainsFunc(findings, func(f ShownFinding) bool { return f.Cause != s.cause() && f.Cause != report.CauseUnexplained })
	right := len(findings) > 0 && s.isNamedBy(findings[0].Finding)
	var result string
	switch {
	case s.trouble == nil:
		c.healthy++
		if len(findings) > 0 {
			c.falseAlarms++
			result = "FALSE ALARM"
		}
	case wrong:
		c.wrong++
		result = "WRONG"
	case mustName && !right:
		result = "MISS"
	}
	if s.trouble != nil && mustName {
		for _, key := range []onset{"", s.onset} {
			c.troubled[key]++
			if right {
				c.right[key]++
			}
		}
	}
	if result != "" {
		var said strings.Builder
		for _, f := range findings {
			fmt.Fprintf(&said, "\n%s %s: %s %q", f.At.Format("04:05.00"), f.Cause, f.Summary, f.Evidence)
		}
		t.Logf("%s%s %s %q%s", prefix, result, s, s.culprits, &said)
	}
}

func (s *sample) isNamedBy(f report.Finding) bool {
	text := f.Summary + strings.Join(f.Evidence, " ")
	return f.Cause == s.cause() && !slices.ContainsFunc(s.culprits, func(culprit string) bool { return !strings.Contains(text, culprit) })
}

func (c *score) String() string {
	var text strings.Builder
	for _, key := range anyOnset {
		fmt.Fprintf(&text, "%s: %d of %d\n", key, c.right[key], c.troubled[key])
	}
	fmt.Fprintf(&text, "all: %d of %d; %d with a wrong cause; a finding on %d of %d healthy ones", c.right[""], c.troubled[""], c.wrong, c.falseAlarms, c.healthy)
	return text.String()
}
