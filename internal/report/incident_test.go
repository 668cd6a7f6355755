package report_test

import (
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/report/reporttest"
)

func TestAGateIsInTheWorstMomentOnlyIfItWasThereByThen(t *testing.T) {
	began := time.Date(2026, 11, 27, 20, 0, 0, 0, time.UTC)
	rep := reporttest.Shop{Gated: true}.Report(report.Range{From: began, To: began.Add(time.Minute)})
	gate := &rep.Pools[0].Instances[0].Gates[0]
	gate.Frames = frame.Between(gate.Frames, began.Add(30*time.Second), rep.Now)
	for worst, want := range map[time.Duration]int{20 * time.Second: 0, 40 * time.Second: 1} {
		rep.Now = began.Add(worst)
		if gates := (report.Recording{Report: *rep}).AtWorst().Pools[0].Instances[0].Gates; len(gates) != want {
			t.Errorf("%d gates after %s, want %d", len(gates), worst, want)
		}
	}
}
