package diagnose

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/report"
)

func TestAFindingKeepsItsCauseAndStartWhileItsWordsFollowTheEvidence(t *testing.T) {
	var tracker Tracker
	tracker.Resume(nil, epoch)
	now := epoch
	// watch has one thing seen for d, and returns the pool's only finding.
	watch := func(d time.Duration, cause report.Cause, session int, weak bool) report.Finding {
		t.Helper()
		var findings []report.Finding
		for end := now.Add(d); now.Before(end); {
			now = now.Add(time.Second)
			blocker, harm := fmt.Sprint("session ", session), fmt.Sprint(now.Sub(epoch).Seconds(), " callers queued.")
			tracker.see(&detection{through: now, weak: weak, harm: harm, Finding: report.Finding{
				Cause: cause, PoolKey: orders, Since: now.Add(-time.Second), Worded: now,
				Summary: "behind " + blocker, Evidence: []string{"The blocker is " + blocker, harm}, Do: "End " + blocker,
			}}, now)
			findings = tracker.Update(report.Snapshot{Now: now})
		}
		if len(findings) != 1 || findings[0].Cause != LockContention || !findings[0].Since.Equal(epoch) || !findings[0].Active() {
			t.Fatalf("got %+v", findings)
		}
		return findings[0]
	}
	watch(3*time.Second, LockContention, 1, true)
	if f := watch(time.Second, LockContention, 2, true); f.Summary != "behind session 2" || f.Faded {
		t.Errorf("one that was never clearer reads %+v", f)
	}
	watch(time.Second, LockContention, 3, false)
	if f := watch(time.Second, LockContention, 4, true); f.Do != "End session 4" || !f.Faded {
		t.Errorf("with weaker signs and a new blocker it reads %+v", f)
	}
	if f := watch(linger, report.CauseUnexplained, 0, false); f.Summary != "behind session 4" || f.Evidence[1] != "9 callers queued." {
		t.Errorf("after a moment without signs it reads %+v", f)
	}
	f := watch(90*time.Second-linger, Overload, 0, true)
	dated := slices.Equal(f.Evidence, []string{
		"96 callers queued.", "The trouble goes on, but its cause is no longer seen. What follows is from 90 s ago.", "The blocker is session 4",
	})
	if !dated || !f.Faded || f.Summary != "as last seen 90 s ago, behind session 4" || f.Do != Of(LockContention).do {
		t.Errorf("long after its last sign it reads %+v", f)
	}
	ended := tracker.Update(report.Snapshot{Now: now.Add(time.Minute)})[0]
	if ended.Summary != "behind session 3" || ended.Faded || !ended.Since.Equal(epoch) || !ended.Until.Or(epoch).Equal(now) {
		t.Errorf("once over it reads %+v", ended)
	}
}
