package diagnose

import (
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/model"
)

func TestTheMonitorsRestIsNotTheServerGoingAway(t *testing.T) {
	at := func(seconds int) time.Time { return epoch.Add(time.Duration(seconds) * time.Second) }
	db := &model.Database{Samples: []model.DatabaseSample{{Period: model.Period{End: at(0)}}, {Period: model.Period{End: at(2)}}}}
	e := &exam{pool: &model.PoolWindow{Now: at(3), Database: db}}
	if e.serverWasAway(at(3)) {
		t.Error("a gap alone was taken for an outage")
	}
	if db.Failed = at(1); !e.serverWasAway(at(3)) {
		t.Error("a failed look, and then no sessions, was not")
	}
}
