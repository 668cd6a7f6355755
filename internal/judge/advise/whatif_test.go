package advise

import (
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// afterASale has a catalogue that keeps 5 of 30 connections busy, and a checkout that met a hot row.
func afterASale() (forecast func(report.WhatIf) (report.Forecast, error)) {
	s := newStory(1)
	s.run(40*time.Second, ordinaryDay)
	s.run(30*time.Second, sale)
	s.run(5*time.Second, ordinaryDay)
	return func(ask report.WhatIf) (report.Forecast, error) {
		ask.PoolKey = s.window.PoolKey
		return Forecast(s.advisor.Subjects(), ask)
	}
}

func permits(n int) []frame.Maybe[int] { return []frame.Maybe[int]{frame.Known(n)} }

func fatesOn(p report.Prediction, path frame.Path) report.Fates {
	r, _ := find(p.Routes, func(r report.RouteFates) bool { return r.Route == path.Route })
	return r.Fates
}

func TestAWhatIfGatesOnlyTheHotRouteAndAccountsForEveryCaller(t *testing.T) {
	forecast, ask := afterASale(), report.WhatIf{Load: 1, Permits: permits(5)}
	f := must(forecast(ask))
	for _, p := range []report.Prediction{f.Current, f.Proposed} {
		if want := 30.0 * (250 + 600); math.Abs(float64(p.Callers())-want) > want/20 {
			t.Errorf("%d callers ended, of about %v", p.Callers(), want)
		}
	}
	catalogue, checkout := fatesOn(f.Proposed, cataloguePath), fatesOn(f.Proposed, checkoutPath)
	if catalogue.Served != catalogue.Callers() || math.Abs(float64(checkout.Served)-30*200) > 600 || checkout.Failed > 0 {
		t.Errorf("with the gate: catalogue %+v, checkout %+v", catalogue, checkout)
	}
	if ungated := fatesOn(f.Current, cataloguePath); ungated.Failed+ungated.Late < ungated.Callers()/2 || f.Current.HoldsTo > 0.4 || f.Proposed.HoldsTo < 3 {
		t.Errorf("without it: catalogue %+v; the settings hold to %v, and with it to %v", ungated, f.Current.HoldsTo, f.Proposed.HoldsTo)
	}
	if again := must(forecast(ask)); !reflect.DeepEqual(again, f) {
		t.Errorf("%+v, and then %+v", f, again)
	}
}

func TestAWhatIfShowsWhatAPoolCutToTheKneeDoesOnABusyDay(t *testing.T) {
	f := must(afterASale()(report.WhatIf{Load: 3, Ordinary: true, Permits: permits(3), Max: frame.Known(6)}))
	if reads := fatesOn(f.Proposed, cataloguePath); reads.Failed < reads.Callers()/2 || f.Current.Failed+f.Advised.Failed+f.Advised.Refused > 0 {
		t.Errorf("%+v", f)
	}
	if f.Current.HoldsTo < 5 || f.Current.HoldsTo > 6 {
		t.Errorf("30 connections hold to %v times a demand of 5", f.Current.HoldsTo)
	}
}

func TestAWhatIfGivesTheSettingsForTheLoadThatWasAskedAbout(t *testing.T) {
	forecast := afterASale()
	f := must(forecast(report.WhatIf{Load: 10, Route: cataloguePath.Route}))
	if size := f.Advised.Sizes.Max; size < 55 || size > 70 || f.Advised.Failed > 0 || fatesOn(f.Advised, checkoutPath).Callers() > 20_000 {
		t.Errorf("ten times the catalogue: %+v", f.Advised)
	}
	if f = must(forecast(report.WhatIf{Load: 10, Route: checkoutPath.Route})); f.Advised.Sizes.Max != storyMax {
		t.Errorf("ten times the hot row: %+v", f.Advised)
	}
}

func TestAWhatIfThatCannotBeAnsweredSaysWhy(t *testing.T) {
	forecast := afterASale()
	for want, ask := range map[string]report.WhatIf{
		"at most":       {Load: 1e6},
		`no route "x"`:  {Load: 1, Route: "x"},
		"pool's 1 gate": {Load: 1, Permits: append(permits(1), frame.Known(1))},
		"at least 1":    {Load: 1, Max: frame.Known(0)},
	} {
		if _, err := forecast(ask); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
