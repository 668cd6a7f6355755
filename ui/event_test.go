package ui_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/history"
	"github.com/poolwatch/poolwatch/internal/judge/deploys"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/report/reporttest"
	"github.com/poolwatch/poolwatch/ui"
)

// The fixtures of an event: a short rush that is over, a gate that sheds, and a deploy that slows a route.

var (
	spike  = report.Range{From: rush.From, To: rush.From.Add(10 * time.Second)}
	spiked = reporttest.Shop{PoolKey: orders, Rush: spike, Gated: true, Routes: 4, Instances: 2}
	// spikedNow is still in its rush at the fixtures' moment.
	spikedNow = reporttest.Shop{PoolKey: orders, Rush: rush, Gated: true, Routes: 4}
)

func rangeQuery(r report.Range) string {
	return fmt.Sprintf("from=%d&to=%d", r.From.UnixMilli(), r.To.UnixMilli())
}

// afterSpike is the report of some time after the spike, which lists its finding while diagnosis would.
func afterSpike(ago time.Duration) *report.Report {
	rep := spiked.Report(brief(spike.To.Add(ago)))
	if ago < time.Hour {
		rep.Findings = spiked.Report(brief(spike.To)).Findings
		rep.Findings[0].Until, rep.Findings[0].Summary = frame.Known(spike.To), "3 of 200 connections wait, as it dies down"
	}
	return rep
}

func (s *site) publishAndRecord(tb testing.TB, rep *report.Report) {
	tb.Helper()
	s.publish(rep)
	s.history.Record(tb.Context(), rep)
	if warning := s.history.Warning(); warning != "" {
		tb.Fatal(warning)
	}
}

// restart opens the history in dir afresh, behind the same address.
func (s *site) restart(tb testing.TB, dir string) {
	tb.Helper()
	advice := shop.Report(brief(moment)).Advice
	s.stop()
	s.history.Close()
	store, err := history.Open(history.Options{Dir: dir, Advise: func(report.Recording) []report.Advice { return advice }})
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(store.Close)
	s.history, s.handler = store, http.StripPrefix(prefix, ui.New(ui.Options{Reports: s, History: store, Prefix: prefix}))
	s.start()
}

// calmPool is a healthy pool with a share of the shop's callers.
func calmPool(name string, share float64) report.PoolWindow {
	service, pool, _ := strings.Cut(name, "/")
	w := reporttest.Shop{PoolKey: frame.PoolKey{Service: service, Pool: pool}, Gated: true, Routes: 3}.Window(brief(moment))
	for i := range w.Instances[0].Frames {
		f := &w.Instances[0].Frames[i]
		f.Attempts = int64(share * float64(f.Attempts))
		f.Acquired = f.Attempts
	}
	return w
}

// sheddingPool has a gate that refuses 45% of its callers.
func sheddingPool(name string) report.PoolWindow {
	w := calmPool(name, 0.1)
	for i := range w.Instances[0].Gates[0].Frames {
		f := &w.Instances[0].Gates[0].Frames[i]
		f.Attempts, f.Admitted, f.QueueFull = 100, 55, 45
	}
	return w
}

// deployedPool has had one of its two instances replaced 20 s ago, by a version in which the rush's route holds three times as long.
func deployedPool(name string) report.PoolWindow {
	service, pool, _ := strings.Cut(name, "/")
	deployed := moment.Add(-20 * time.Second)
	var tracker deploys.Tracker
	var w report.PoolWindow
	for _, now := range []time.Time{deployed.Add(-time.Second), deployed.Add(time.Second), moment} {
		w = reporttest.Shop{PoolKey: frame.PoolKey{Service: service, Pool: pool}, Routes: 3, Instances: 3}.Window(report.Range{From: now.Add(-40 * time.Second), To: now})
		for i := range w.Instances {
			w.Instances[i].Labels = append(w.Instances[i].Labels, frame.Label{Name: frame.LabelVersion, Value: []string{"v1.4.0", "v1.4.0", "v1.5.0"}[i]})
		}
		stays, leaves, comes := w.Instances[0], w.Instances[1], w.Instances[2]
		leaves.Frames, leaves.Profiles = frame.Between(leaves.Frames, time.Time{}, deployed), frame.Between(leaves.Profiles, time.Time{}, deployed)
		comes.Started, comes.Frames, comes.Profiles = deployed, frame.After(comes.Frames, deployed), frame.After(comes.Profiles, deployed)
		for _, p := range comes.Profiles {
			for i, use := range p.Paths {
				if comes.Names.Paths[use.Path].Route == reporttest.RushRoute {
					p.Paths[i].Hold *= 3
				}
			}
		}
		w.Instances = []report.InstanceWindow{stays, leaves}
		if now.After(deployed) {
			w.Instances, w.Departed = []report.InstanceWindow{stays, comes}, []report.InstanceWindow{leaves}
		}
		snapshot := report.Snapshot{Now: now, Pools: []report.PoolWindow{w}}
		tracker.Mark(&snapshot)
		w = snapshot.Pools[0]
	}
	return w
}

func reportOf(pools ...report.PoolWindow) *report.Report {
	return &report.Report{Snapshot: report.Snapshot{Now: moment, Pools: pools}}
}

// eventNight is a site with something of everything, and the paths of all its pages.
func eventNight(tb testing.TB, of reporttest.Shop) (*site, []string) {
	tb.Helper()
	rep := of.Report(brief(moment))
	rep.Pools = append(rep.Pools, sheddingPool("tickets/seats"), deployedPool("search/index"), calmPool("mail/outbox", 0.01))
	replica := rep.Databases[0]
	replica.Endpoint.Address, replica.Budgets, replica.Blockers, replica.Samples = "replica:5432", nil, nil, nil
	rep.Databases = append(slices.Clip(rep.Databases), replica)
	s := newSite(tb, rep)
	incident := s.record(tb)
	calm, err := s.history.Keep(tb.Context(), "Before the rush", rep, of.PoolKey, report.Range{From: moment.Add(-30 * time.Second), To: of.Rush.From})
	if err != nil {
		tb.Fatal(err)
	}
	past := rangeQuery(report.Range{From: moment.Add(-25 * time.Second), To: moment.Add(-5 * time.Second)})
	return s, []string{
		"/", "/pools", poolPath(of.PoolKey), "/pool?service=search&pool=index", "/?service=tickets&pool=seats", "/finding?" + rep.Findings[0].Query(),
		poolPath(of.PoolKey) + "&" + past, "/pool?service=search&pool=index&" + past, "/database?name=db:5432/shop&" + past,
		"/sale", "/sale?service=shop&" + past, "/database", "/advice?load=2", "/alerts", "/targets", "/incidents", incident,
		"/compare?before=" + strings.TrimPrefix(incident, "/incidents/") + "&after=" + calm, "/wall", "/wall/choose", "/drills", "/runbooks/alerts",
	}
}
