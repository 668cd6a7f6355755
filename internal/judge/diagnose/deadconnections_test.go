package diagnose

import (
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

func TestTheMonitorsRestIsNotTheServerGoingAway(t *testing.T) {
	at := func(seconds int) time.Time { return epoch.Add(time.Duration(seconds) * time.Second) }
	db := &report.Database{Samples: []report.DatabaseSample{{Period: frame.Period{End: at(0)}}, {Period: frame.Period{End: at(2)}}}}
	e := &evidence{pool: &report.PoolWindow{Now: at(3), Database: db}}
	if e.serverWasAway(at(3)) {
		t.Error("a gap alone was taken for an outage")
	}
	db.Failed = at(1)
	if !e.serverWasAway(at(3)) {
		t.Error("a failed look, and then no sessions, was not")
	}
}
