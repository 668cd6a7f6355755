package model_test

import (
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/model"
	"github.com/poolwatch/poolwatch/internal/model/modeltest"
)

func TestAGateIsInTheWorstMomentOnlyIfItWasThereByThen(t *testing.T) {
	began := time.Date(2026, 11, 27, 20, 0, 0, 0, time.UTC)
	report := modeltest.Shop{Gated: true}.Report(model.Range{From: began, To: began.Add(time.Minute)})
	gate := &report.Pools[0].Instances[0].Gates[0]
	gate.Frames = model.Between(gate.Frames, began.Add(30*time.Second), report.Now)
	for worst, want := range map[time.Duration]int{20 * time.Second: 0, 40 * time.Second: 1} {
		report.Now = began.Add(worst)
		if gates := (model.Recording{Report: *report}).AtWorst().Pools[0].Instances[0].Gates; len(gates) != want {
			t.Errorf("%d gates after %s, want %d", len(gates), worst, want)
		}
	}
}
