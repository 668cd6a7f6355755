package diagnose

import (
	"fmt"
	"strings"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// SlowCommit is when the work is done, and the server waits for its disk or for a standby.
var SlowCommit = register(Cause{
	Name: slowCommitName, rank: 35,
	check: slowCommit, order: 105, needsExhaustion: true, orCancellations: true,
	possible:    func(e *evidence) bool { return e.mayBeIn(frame.DoingCommit) },
	do:          "Look at the disk that holds the server's write-ahead log: its latency, and its limit on writes a second.",
	avoid:       "Tuning statements: they have finished. Retries: a commit that timed out may still have happened.",
	HidesDemand: true,
})

// slowCommitName is for the other check that finds it.
const slowCommitName report.Cause = "slow_commit"

func slowCommit(e *evidence) *detection {
	x := e.excess()
	if !x.mostly(x.by[frame.DoingCommit]) {
		return nil
	}
	return e.foundSlowCommit(x.held[frame.DoingCommit])
}

func (e *evidence) foundSlowCommit(connections float64) *detection {
	x := e.excess()
	wait := e.sessions().commonest(frame.DoingCommit, func(s report.Session) string { return s.Wait })
	f := report.Finding{Cause: slowCommitName, Blame: "the disk"}
	if name := strings.ToLower(wait); strings.Contains(name, "syncrep") || strings.Contains(name, "semi-sync") {
		f.Blame = "a synchronous standby"
		f.Do = "Bring the standby back, or let it catch up. If it is lost, take it out of synchronous_standby_names."
	}
	f.Summary = fmt.Sprintf("%s are held up by commits that wait for %s", x.sayConnections(connections), f.Blame)
	if wait != "" {
		f.Evidence = append(f.Evidence, fmt.Sprintf("Their statements have finished, and the server waits on %s.", wait))
	}
	if c := x.greatest(byPath, frame.DoingCommit); c.top.path != nil {
		f.Evidence = append(f.Evidence, e.sayPath(c.top)[0])
	}
	return e.found(f)
}
