package ui_test

import (
	"context"
	"fmt"
	"html"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/poolwatch/poolwatch/internal/history"
	"github.com/poolwatch/poolwatch/internal/model"
	"github.com/poolwatch/poolwatch/internal/model/modeltest"
	"github.com/poolwatch/poolwatch/internal/verdict"
	"github.com/poolwatch/poolwatch/ui"
)

const (
	prefix  = "/tools/poolwatch"
	hostile = `</script><img src=x onerror=alert(1)>__f__`
)

var (
	// moment is when the fixtures' reports are made, 20 s into a rush.
	moment = time.Date(2026, 11, 27, 20, 0, 20, 0, time.UTC)
	rush   = model.Range{From: moment.Add(-20 * time.Second), To: moment.Add(time.Minute)}
	orders = model.PoolKey{Service: "shop", Pool: "orders"}
	shop   = modeltest.Shop{PoolKey: orders, Rush: rush, Gated: true}
)

func upTo(now time.Time) model.Range { return model.Range{From: now.Add(-2 * time.Minute), To: now} }

// fleetOf adds healthy pools to the shop's report.
func fleetOf(pools int) *model.Report {
	report := shop.Report(upTo(moment))
	calm := modeltest.Shop{PoolKey: model.PoolKey{Service: "calm", Pool: "main"}}.Window(upTo(moment))
	for i := 1; i < pools; i++ {
		calm.PoolKey = model.PoolKey{Service: fmt.Sprintf("service-%03d", i/2), Pool: []string{"reads", "writes"}[i%2]}
		report.Pools = append(report.Pools, calm)
	}
	return report
}

// service stands for the program behind the pages: it hands out reports, and notes what it is asked to do.
type service struct {
	mu       sync.Mutex
	report   *model.Report
	newer    chan struct{}
	reads    int
	controls []model.Control
	drill    string
}

func (s *service) Latest() (*model.Report, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reads++
	return s.report, s.newer
}

func (s *service) publish(report *model.Report) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if report != nil {
		report = new(*report)
		report.Verdicts, report.Controls = verdict.Of(report), nil
		for _, c := range s.controls {
			report.Controls = append(report.Controls, model.ControlStatus{Control: c, Instances: []model.ControlReach{
				{Instance: "shop-1", Taken: true}, {Instance: "shop-2", Problem: "it has no control token"},
			}})
		}
	}
	if s.newer != nil {
		close(s.newer)
	}
	s.report, s.newer = report, make(chan struct{})
}

func (s *service) changeControls(change func([]model.Control) []model.Control) error {
	s.mu.Lock()
	s.controls = change(s.controls)
	report := s.report
	s.mu.Unlock()
	s.publish(report)
	return nil
}

func (s *service) Apply(c model.Control) error {
	return s.changeControls(func(all []model.Control) []model.Control { return append(all, c) })
}

func (s *service) Undo(_, id string) error {
	return s.changeControls(func(all []model.Control) []model.Control {
		return slices.DeleteFunc(all, func(c model.Control) bool { return c.ID == id })
	})
}

func (*service) Reach(pool model.PoolWindow) (reach []model.ControlReach) {
	for _, in := range pool.Instances {
		reach = append(reach, model.ControlReach{Instance: in.Instance, Problem: "it has no control token"})
	}
	return reach
}

func (s *service) inForce() []model.Control {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.controls)
}

// Forecast echoes the question, so that a test can see that it arrived.
func (*service) Forecast(_ context.Context, q model.WhatIf) (model.Forecast, error) {
	return model.Forecast{
		Current:  model.Prediction{WaitP99: 2900 * time.Millisecond, Served: int64(1000 * q.Load), Timeouts: 312, PeakConnections: 200},
		Proposed: model.Prediction{WaitP99: 40 * time.Millisecond, Served: int64(1000 * q.Load), PeakConnections: q.Max.Or(200)},
	}, nil
}

func (*service) List() []model.Drill {
	return []model.Drill{{Name: "leak", About: "One path in twenty forgets rows.Close."}, {Name: "cold_pool", About: "A peak after a quiet spell."}}
}

func (s *service) Start(name string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.drill = name
	return nil
}

func (s *service) Current() (model.DrillRun, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return model.DrillRun{Drill: model.Drill{Name: s.drill}, Pool: orders, Phase: "calm traffic", Progress: 0.4}, s.drill != ""
}

func (s *service) Resume() { _ = s.Start("") }

// site is a dashboard with everything on offer, under a prefix, with a real history.
type site struct {
	*service
	history *history.Store
	handler http.Handler
	server  *httptest.Server
}

func newSite(tb testing.TB, report *model.Report) *site {
	tb.Helper()
	store, err := history.Open(history.Options{})
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(store.Close)
	s := &site{service: &service{}, history: store}
	s.publish(report)
	s.handler = http.StripPrefix(prefix, ui.New(ui.Options{
		Reports: s, Controls: s, Forecaster: s, Drills: s, History: store, Prefix: prefix,
		Grafana: fstest.MapFS{"pools.json": {Data: []byte("{}")}},
	}))
	s.start(tb, "127.0.0.1:0")
	tb.Cleanup(s.stop)
	return s
}

func (s *site) start(tb testing.TB, address string) {
	tb.Helper()
	listener, err := net.Listen("tcp", address)
	if err != nil {
		tb.Fatal(err)
	}
	s.server = &httptest.Server{Listener: listener, Config: &http.Server{Handler: s.handler}}
	s.server.Start()
}

func (s *site) stop() { _ = s.server.Config.Close() }

func (s *site) url(path string) string { return s.server.URL + prefix + path }

// record puts the current report into history, and returns the path of the incident that it opens.
func (s *site) record(tb testing.TB) string {
	tb.Helper()
	report, _ := s.Latest()
	s.history.Record(tb.Context(), report)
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
