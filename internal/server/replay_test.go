package server

import (
	"strings"
	"testing"

	"github.com/poolwatch/poolwatch/internal/history"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/server/config"
)

func TestAnIncidentFileOfTheFirstReleaseHasABudget(t *testing.T) {
	recording, err := history.ReadFile("../history/testdata/incident-1.json")
	if err != nil {
		t.Fatal(err)
	}
	advice, err := AdviseOn(recording, config.Expectations{Instances: 4, SurgePercent: 25})
	if err != nil {
		t.Fatal(err)
	}
	if why := advice[0].Setting(report.SettingMax).Why; !strings.Contains(why, "5 instances × 200 = 1000, but the server at db:5432 allows 247") {
		t.Error(why)
	}
}
