package report_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

func TestABlockerStaysListedAfterTheLookThatCaughtIt(t *testing.T) {
	var d report.Database
	look := func(second int64, statement string, blockers ...uint32) string {
		sample := report.DatabaseSample{Period: frame.Period{End: time.Unix(second, 0)}}
		for _, pid := range blockers {
			sample.Sessions = append(sample.Sessions, report.Session{PID: pid, Statement: statement},
				report.Session{PID: 100 + pid, BlockedBy: []uint32{pid}}, report.Session{PID: 200 + pid, BlockedBy: []uint32{100 + pid}})
		}
		d.Samples = append(d.Samples, sample)
		d.Blockers = d.RecentBlockers()
		var listed string
		for _, b := range d.RecentBlockers() {
			listed += fmt.Sprintf("%d blocks %d at %d; ", b.PID, b.Blocks, b.Seen.Unix())
		}
		return listed
	}
	for _, c := range []struct{ what, got, want string }{
		{"two at once", look(1, "UPDATE stock", 1, 2), "1 blocks 2 at 1; 2 blocks 2 at 1; "},
		{"the next in turn on a hot row", look(2, "UPDATE stock", 3), "3 blocks 2 at 2; "},
		{"another statement's", look(10, "ALTER TABLE orders", 4), "4 blocks 2 at 10; 3 blocks 2 at 2; "},
		{"a look that catches none", look(20, ""), "4 blocks 2 at 10; "},
		{"long after", look(30, ""), ""},
	} {
		if c.got != c.want {
			t.Errorf("%s: %q, want %q", c.what, c.got, c.want)
		}
	}
}

func TestABlockersHolderIsNamedOnlyWhileItsTransactionLasts(t *testing.T) {
	d := report.Database{Samples: []report.DatabaseSample{{
		Period:   frame.Period{End: time.Unix(10, 0)},
		Sessions: []report.Session{{PID: 1, TransactionAge: 8 * time.Second}, {PID: 2, TransactionAge: time.Second}},
	}}}
	seen := []report.Blocker{{Session: report.Session{PID: 1}, Seen: time.Unix(7, 0)}, {Session: report.Session{PID: 2}, Seen: time.Unix(7, 0)}}
	if named := d.NameHolders(seen, func(uint32) string { return "stock import" }); named[0].Holder == "" || named[1].Holder != "" {
		t.Errorf("the holders are %+v", named)
	}
}

func TestAPoolsBlockersAreThoseThatItsOwnSessionsWaitFor(t *testing.T) {
	waiting := func(pid uint32, role, statement string, blockers ...uint32) report.Session {
		return report.Session{PID: pid, Role: role, State: report.SessionLocked, Statement: statement, BlockedBy: blockers}
	}
	d := report.Database{Samples: []report.DatabaseSample{{Sessions: []report.Session{
		{PID: 1}, waiting(11, "shop", "UPDATE stock", 1),
		{PID: 2}, waiting(12, "billing", "UPDATE invoices", 2),
		{PID: 4}, waiting(15, "tenant", "UPDATE stock", 4),
		{PID: 5}, {PID: 16, Role: "archive", Database: "old", State: report.SessionLocked, Statement: "UPDATE accounts", BlockedBy: []uint32{5}},
		{PID: 3}, waiting(13, "billing", "UPDATE accounts", 3), waiting(14, "shop", "UPDATE accounts"),
	}}}}
	for role, want := range map[string][]uint32{"shop": {1, 3}, "billing": {2, 3}, "tenant": {4}, "archive": {5}, "search": nil} {
		var in report.InstanceWindow
		in.Endpoint.Role = role
		var got []uint32
		for _, b := range (report.PoolWindow{Database: &d, Instances: []report.InstanceWindow{in}}).Blockers() {
			got = append(got, b.PID)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s waits for %v, want %v", role, got, want)
		}
	}
}
