package judge

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/poolwatch/poolwatch/alerts"
	"github.com/poolwatch/poolwatch/internal/judge/advise"
	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
	"github.com/poolwatch/poolwatch/internal/lab/corpustest"
	"github.com/poolwatch/poolwatch/internal/report"
)

var update = flag.Bool("update", false, "rewrite the corpus's transcripts")

// replay is what the judge made of one case.
type replay struct {
	// named has the causes in the order in which they first appeared.
	named []report.Cause
	// transcript has each finding and alert as it first appeared, each change of verdict, and the last advice.
	transcript strings.Builder
	seen       map[string]bool
	// ended has the findings as they are left.
	ended []report.Finding
}

func play(t *testing.T, path string, withView bool) *replay {
	r := &replay{seen: map[string]bool{}}
	j := Judge{Alerts: alerts.NewEvaluator(alerts.Options{})}
	var start time.Time
	last := &report.Report{}
	for snapshot := range corpustest.Play(t, path) {
		if start.IsZero() {
			start = snapshot.Now
		}
		if !withView {
			snapshot.Databases = nil
		}
		next := j.Report(snapshot)
		r.note(snapshot.Now.Sub(start), last, next)
		last = next
	}
	// A case may end before its harm has counted as unexplained. That is then said as the trouble ends.
	ended := j.Report(report.Snapshot{Now: last.Now.Add(time.Minute)})
	r.note(last.Now.Sub(start), last, &report.Report{Findings: ended.Findings, Verdicts: last.Verdicts})
	r.ended = ended.Findings
	for _, advice := range last.Advice {
		r.transcript.WriteString(advise.Text(advice) + advice.Paste)
	}
	return r
}

func (r *replay) note(at time.Duration, before, now *report.Report) {
	write := func(format string, args ...any) {
		fmt.Fprintf(&r.transcript, "%6.2f s  %s\n", at.Seconds(), fmt.Sprintf(format, args...))
	}
	for _, f := range now.Findings {
		if !slices.Contains(r.named, f.Cause) {
			r.named = append(r.named, f.Cause)
		}
		if r.isNew(f.PoolKey, f.Cause) {
			write("%s on %s: %s", f.Cause, f.PoolKey, strings.Join(slices.Concat([]string{f.Summary}, f.Evidence), "\n          "))
			if f.Blame != "" {
				write("blames %s", f.Blame)
			}
		}
	}
	for _, a := range now.Alerts {
		if a.State == report.AlertFiring && a.Labels.Severity != report.SeverityNone && r.isNew(a.Name, a.Labels) {
			write("%s fires: %s", a.Name, a.Annotations.Description)
		}
	}
	if word := now.Verdicts.Fleet.Word; word != before.Verdicts.Fleet.Word {
		write("verdict: %s", word)
	}
}

func (r *replay) isNew(parts ...any) bool {
	key := fmt.Sprint(parts...)
	defer func() { r.seen[key] = true }()
	return !r.seen[key]
}

// causes sorts them, and leaves out "unexplained", which names none.
func causes(named []report.Cause) []report.Cause {
	return slices.DeleteFunc(slices.Sorted(slices.Values(named)), func(c report.Cause) bool { return c == report.CauseUnexplained })
}

func cases(t *testing.T) []string {
	paths, err := filepath.Glob("testdata/corpus/*/*" + corpustest.Suffix)
	if err != nil || len(paths) == 0 {
		t.Fatal("no corpus", err)
	}
	return paths
}

func truthOf(path string) (truth []report.Cause) {
	if folder := filepath.Base(filepath.Dir(path)); folder != "healthy" {
		for name := range strings.SplitSeq(folder, "+") {
			truth = append(truth, report.Cause(name))
		}
	}
	return truth
}

func TestTheCorpusIsJudgedRightly(t *testing.T) {
	for _, path := range cases(t) {
		stem := strings.TrimSuffix(path, corpustest.Suffix)
		name := strings.TrimPrefix(stem, "testdata/corpus/")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			truth, seen, unseen := truthOf(path), play(t, path, true), play(t, path, false)
			if !slices.Equal(causes(seen.named), causes(truth)) || (len(truth) == 0) != (len(seen.named) == 0) {
				t.Errorf("named %v, want %v\n%s", seen.named, truth, &seen.transcript)
			}
			wrong := slices.ContainsFunc(causes(unseen.named), func(c report.Cause) bool { return !slices.Contains(truth, c) })
			if wrong || (len(truth) == 0) != (len(unseen.named) == 0) {
				t.Errorf("without the database's view: named %v, want %v or unexplained\n%s", unseen.named, truth, &unseen.transcript)
			}
			requireTranscript(t, stem+".txt", fmt.Sprintf("%s\nWithout the database's view: %v\n", &seen.transcript, unseen.named))
		})
	}
}

func TestALockFindingStillNamesItsBlockerOnceThatHasCommitted(t *testing.T) {
	for _, name := range []string{"stall-leaves-a-queue", "rows-of-a-job-that-commits"} {
		ended := play(t, "testdata/corpus/lock_contention/"+name+corpustest.Suffix, true).ended
		if len(ended) != 1 || !strings.Contains(ended[0].Summary, "behind session") {
			t.Errorf("%s is left as %+v", name, ended)
		}
	}
}

func TestEveryCauseHasARunbookSectionAndACase(t *testing.T) {
	runbook, err := os.ReadFile("../../docs/runbooks/causes.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, cause := range diagnose.Causes() {
		if !strings.Contains(string(runbook), "\n## "+string(cause)+"\n") {
			t.Errorf("docs/runbooks/causes.md has no section %s", cause)
		}
		if !slices.ContainsFunc(cases(t), func(path string) bool { return slices.Equal(truthOf(path), []report.Cause{cause}) }) {
			t.Errorf("testdata/corpus/%s has no case", cause)
		}
	}
}

func requireTranscript(t *testing.T, path, got string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if diff := cmp.Diff(string(want), got); err != nil || diff != "" {
		t.Errorf("%s has changed; if that is meant, run this test with -update\n%s", path, diff)
	}
}
