package server

import (
	"log/slog"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/poolwatch/poolwatch/grafana"
	"github.com/poolwatch/poolwatch/ui"
)

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", s.metricsPage())
	pages := ui.Options{Reports: s.reports, History: s.history, Drills: s.options.Drills, Grafana: grafana.Files, Prefix: s.access.Prefix}
	pages.Forecaster, pages.ReadOnly = s, s.access.ReadOnly()
	// With no login, only the demo offers controls: its services are its own.
	if s.access.HasLogin() || s.options.Drills != nil && !s.access.ReadOnly() {
		pages.Controls = s.controls
	}
	mux.Handle("/", ui.New(pages))
	return mux
}

func (s *Server) ready() bool {
	latest, _ := s.Latest()
	return latest != nil
}

// metricsPage serves the dashboard's conclusions, the pools that do not export
// themselves, and the health of its own process.
func (s *Server) metricsPage() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(&s.exported, s.alerting,
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{
		// One bad series must not cost Prometheus the rest.
		ErrorHandling: promhttp.ContinueOnError,
		ErrorLog:      slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	})
}
