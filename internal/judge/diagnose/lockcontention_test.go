package diagnose

import (
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/report"
)

func TestAPoolIsToldOfItsOwnBlocker(t *testing.T) {
	const ourBlocker, theirBlocker, migration = 1, 2, 3
	waiter := func(pid uint32, statement string, blockedBy ...uint32) report.Session {
		return report.Session{PID: pid, State: report.SessionLocked, Statement: statement, BlockedBy: blockedBy}
	}
	blockers := []report.Session{
		{PID: ourBlocker, State: report.SessionIdleInTransaction, Statement: "LOCK orders", TransactionAge: 5 * time.Second},
		{PID: theirBlocker, State: report.SessionIdleInTransaction, Statement: "LOCK reports", TransactionAge: time.Minute},
	}
	theirs, unasked := waiter(20, "INSERT INTO reports", theirBlocker), waiter(10, "INSERT INTO orders")
	elsewhere := waiter(21, unasked.Statement, theirBlocker)
	elsewhere.Database = "archive"
	for name, c := range map[string]struct {
		ours   report.Session
		others []report.Session
		want   uint32
	}{
		"beside an older one":        {waiter(10, unasked.Statement, ourBlocker), []report.Session{theirs}, ourBlocker},
		"behind a migration":         {waiter(10, unasked.Statement, migration), []report.Session{theirs, waiter(migration, "ALTER TABLE orders", ourBlocker)}, ourBlocker},
		"seen from another instance": {unasked, []report.Session{theirs, waiter(11, unasked.Statement, ourBlocker)}, ourBlocker},
		"the only one":               {unasked, []report.Session{waiter(11, "SELECT FROM orders", ourBlocker)}, ourBlocker},
		"beside another tenant's":    {waiter(10, unasked.Statement, ourBlocker), []report.Session{waiter(21, unasked.Statement, theirBlocker)}, ourBlocker},
		"only in another database":   {unasked, []report.Session{elsewhere}, 0},
		"either of two":              {unasked, []report.Session{theirs, waiter(11, "SELECT FROM orders", ourBlocker)}, 0},
	} {
		s := sessions{ours: []report.Session{c.ours}, latest: append(append(c.others, c.ours), blockers...)}
		if root, _ := s.rootBlocker(); root.PID != c.want {
			t.Errorf("%s: got session %d, want %d", name, root.PID, c.want)
		}
	}
}
