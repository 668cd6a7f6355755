package dbview

import (
	"fmt"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/poolwatch/poolwatch/internal/lab/local"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/internal/report"
)

// BenchmarkServerCost reports the share of one core that the monitor's backend
// takes while 200 sessions queue on one row.
func BenchmarkServerCost(b *testing.B) {
	const watched = 10 * time.Second
	dsn := localtest.Postgres(b, local.PostgresOptions{MaxConnections: 220}).DSN()
	queueOnOneRow(b, dsn, 200)
	m := start(b, dsn)
	await(b, m, "the queue", func(_ report.Database, s report.DatabaseSample) bool { return s.Counts[report.SessionLocked] == 200 })

	var pid int
	row := connect(b, dsn).QueryRow(b.Context(), "SELECT pid FROM pg_stat_activity WHERE application_name = 'poolwatch'")
	if err := row.Scan(&pid); err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		before := cpuTime(b, pid)
		time.Sleep(watched)
		b.ReportMetric(100*(cpuTime(b, pid)-before)/watched.Seconds(), "%core")
	}
}

func cpuTime(b *testing.B, pid int) float64 {
	process, err := procfs.NewProc(pid)
	if err != nil {
		b.Fatal(err)
	}
	stat, err := process.Stat()
	if err != nil {
		b.Fatal(fmt.Errorf("backend %d: %w", pid, err))
	}
	return stat.CPUTime()
}
