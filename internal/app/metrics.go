package app

import (
	"log/slog"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// metricsPage serves the dashboard's conclusions, the pools that do not export
// themselves, and the health of its own process.
func (a *App) metricsPage() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(&a.exported, a.alerting,
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{
		// One bad series must not cost Prometheus the rest.
		ErrorHandling: promhttp.ContinueOnError,
		ErrorLog:      slog.NewLogLogger(a.log.Handler(), slog.LevelWarn),
	})
}
