package ui_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/history"
	"github.com/poolwatch/poolwatch/internal/judge/verdict"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/report/reporttest"
	"github.com/poolwatch/poolwatch/ui"
)

const (
	prefix  = "/tools/poolwatch"
	hostile = `</script><img src=x onerror=alert(1)>__f__`
)

var (
	// moment is when the fixtures' reports are made, 20 s into a rush.
	moment = time.Date(2026, 11, 27, 20, 0, 20, 0, time.UTC)
	rush   = report.Range{From: moment.Add(-20 * time.Second), To: moment.Add(time.Minute)}
	orders = frame.PoolKey{Service: "shop", Pool: "orders"}
	shop   = reporttest.Shop{PoolKey: orders, Rush: rush, Gated: true, Routes: 20}
)

func upTo(now time.Time) report.Range { return report.Range{From: now.Add(-2 * time.Minute), To: now} }

// fleetOf adds healthy pools to the shop's report.
func fleetOf(pools int) *report.Report {
	rep := shop.Report(upTo(moment))
	calm := reporttest.Shop{PoolKey: frame.PoolKey{Service: "calm", Pool: "main"}}.Window(upTo(moment))
	for i := 1; i < pools; i++ {
		calm.PoolKey = frame.PoolKey{Service: fmt.Sprintf("service-%03d", i/2), Pool: []string{"reads", "writes"}[i%2]}
		rep.Pools = append(rep.Pools, calm)
	}
	return rep
}

// service stands for the program behind the pages: it hands out reports, and notes what it is asked to do.
type service struct {
	mu       sync.Mutex
	report   *report.Report
	newer    chan struct{}
	reads    int
	controls []frame.Control
	drill    string
}

func (s *service) Latest() (*report.Report, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reads++
	return s.report, s.newer
}

func (s *service) publish(rep *report.Report) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if rep != nil {
		rep = new(*rep)
		rep.Verdicts, rep.Controls = verdict.Of(rep), nil
		for _, c := range s.controls {
			rep.Controls = append(rep.Controls, report.ControlStatus{Control: c, Instances: []report.ControlReach{
				{Instance: "shop-1", Taken: true}, {Instance: "shop-2", Problem: "it has no control token"},
			}})
		}
	}
	if s.newer != nil {
		close(s.newer)
	}
	s.report, s.newer = rep, make(chan struct{})
}

func (s *service) changeControls(change func([]frame.Control) []frame.Control) error {
	s.mu.Lock()
	s.controls = change(s.controls)
	rep := s.report
	s.mu.Unlock()
	s.publish(rep)
	return nil
}

func (s *service) Apply(c frame.Control) error {
	return s.changeControls(func(all []frame.Control) []frame.Control { return append(all, c) })
}

func (s *service) Undo(_, id string) error {
	return s.changeControls(func(all []frame.Control) []frame.Control {
		return slices.DeleteFunc(all, func(c frame.Control) bool { return c.ID == id })
	})
}

func (*service) Reach(pool report.PoolWindow) (reach []report.ControlReach) {
	for _, in := range pool.Instances {
		reach = append(reach, report.ControlReach{Instance: in.Instance, Problem: "it has no control token"})
	}
	return reach
}

func (s *service) inForce() []frame.Control {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.controls)
}

// Forecast echoes the question, so that a test can see that it arrived.
func (*service) Forecast(_ context.Context, q report.WhatIf) (report.Forecast, error) {
	if q.Pool == "" {
		return report.Forecast{}, errors.New("this pool is not reporting")
	}
	return report.Forecast{
		Current:  report.Prediction{WaitP99: 2900 * time.Millisecond, Fates: report.Fates{Served: int64(1000 * q.Load), Failed: 312}, HoldsTo: 2.47, PeakConnections: 200},
		Proposed: report.Prediction{WaitP99: 40 * time.Millisecond, Fates: report.Fates{Served: int64(1000 * q.Load)}, PeakConnections: q.Max.Or(200)},
	}, nil
}

func (*service) List() []report.Drill {
	return []report.Drill{{Name: "leak", About: "One path in twenty forgets rows.Close."}, {Name: "cold_pool", About: "A peak after a quiet spell."}}
}

func (s *service) Start(name string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.drill = name
	return nil
}

func (s *service) Current() (report.DrillRun, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return report.DrillRun{Drill: report.Drill{Name: s.drill}, Pool: orders, Phase: "calm traffic", Progress: 0.4}, s.drill != ""
}

func (s *service) Resume() { _ = s.Start("") }

// site is a dashboard with everything on offer, under a prefix, with a real history.
type site struct {
	*service
	history *history.Store
	handler http.Handler
	server  *httptest.Server
	// serving is nil while the site is stopped.
	serving atomic.Pointer[http.Handler]
}

func newSite(tb testing.TB, rep *report.Report) *site {
	tb.Helper()
	store, err := history.Open(history.Options{Advise: func(report.Recording) []report.Advice { return cmp.Or(rep, &report.Report{}).Advice }})
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(store.Close)
	s := &site{service: &service{}, history: store}
	s.publish(rep)
	s.handler = http.StripPrefix(prefix, ui.New(ui.Options{
		Reports: s, Controls: s, Forecaster: s, Drills: s, History: store, Prefix: prefix,
		Grafana: fstest.MapFS{"pools.json": {Data: []byte("{}")}},
	}))
	s.start()
	s.server = httptest.NewServer(http.HandlerFunc(s.serve))
	tb.Cleanup(func() { _ = s.server.Config.Close() })
	return s
}

// start serves the site's handler.
func (s *site) start() { s.serving.Store(new(s.handler)) }

// stop drops every connection until the next start. The port stays open, or another program might take it meanwhile.
func (s *site) stop() {
	s.serving.Store(nil)
	s.server.CloseClientConnections()
}

func (s *site) serve(w http.ResponseWriter, r *http.Request) {
	handler := s.serving.Load()
	if handler == nil {
		panic(http.ErrAbortHandler)
	}
	(*handler).ServeHTTP(w, r)
}

func (s *site) url(path string) string { return s.server.URL + prefix + path }

// record puts the current report into history, and returns the path of the incident that it opens.
func (s *site) record(tb testing.TB) string {
	tb.Helper()
	rep, _ := s.Latest()
	s.history.Record(tb.Context(), rep)
	if len(s.history.Incidents()) != 1 {
		tb.Fatalf("incidents: %v; %s", s.history.Incidents(), s.history.Warning())
	}
	return "/incidents/" + s.history.Incidents()[0].ID
}

func (s *site) get(tb testing.TB, path string) (int, string) {
	tb.Helper()
	return s.send(tb, httptest.NewRequest(http.MethodGet, prefix+path, nil))
}

func (s *site) send(tb testing.TB, request *http.Request) (int, string) {
	tb.Helper()
	answer := httptest.NewRecorder()
	s.handler.ServeHTTP(answer, request)
	body, _ := io.ReadAll(answer.Body)
	return answer.Code, html.UnescapeString(string(body))
}
