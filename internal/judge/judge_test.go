package judge

import (
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/report/reporttest"
)

func TestARecordingIsAdvisedOnTheBudgetThatItsReplayShows(t *testing.T) {
	worst := time.Date(2026, 11, 11, 12, 0, 0, 0, time.UTC)
	shop := reporttest.Shop{}
	recording := &report.Recording{Report: *shop.Report(report.Range{From: worst.Add(-time.Minute), To: worst.Add(time.Minute)})}
	recording.Report.Now = worst.Add(-time.Millisecond) // Just before a sample, which the budget takes in.
	// Other clients keep coming, so that any other choice of samples gives another figure.
	samples := recording.Report.Databases[0].Samples
	for i := range samples {
		samples[i].Counts[report.SessionIdle] += int64(i)
	}
	advised, shown := Recorded(recording).Budgets[0], recording.Report.Budgets[0]
	if advised.Others != shown.Others || shown.Others < 10 {
		t.Errorf("other clients take %d in the advice and %d in the replay", advised.Others, shown.Others)
	}
}
