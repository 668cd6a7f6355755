package ui

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"net/http"

	"github.com/poolwatch/poolwatch/internal/judge/preflight"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/report/api"
)

func (d *dashboard) routeAPI(mux *http.ServeMux) {
	mux.Handle("GET /api/v1/pools", serveJSON(d.Reports, api.JudgedPools))
	mux.Handle("GET /api/v1/verdict", serveJSON(d.Reports, api.VerdictsOf))
	mux.Handle("GET /api/v1/findings", serveJSON(d.Reports, func(r *report.Report) api.Findings { return api.FindingsOf(r.Findings) }))
	mux.Handle("GET /api/v1/advice", serveJSON(d.Reports, func(r *report.Report) api.Advice { return api.AdviceOf(r.Advice) }))
	mux.Handle("GET /api/v1/alerts", serveJSON(d.Reports, func(r *report.Report) api.Alerts { return api.AlertsOf(r.Alerts) }))
	mux.Handle("GET /api/v1/check", serveJSON(d.Reports, func(r *report.Report) api.Check { return api.CheckOf(preflight.Live(r)) }))
	mux.HandleFunc("GET /api/v1/profile", d.serveProfile)
	mux.Handle("GET /api/v1/incidents", serveJSON(d.Reports, func(*report.Report) api.Incidents { return api.IncidentsOf(d.incidents()) }))
}

func serveJSON[Body any](reports Reports, bodyOf func(*report.Report) Body) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		rep, _ := reports.Latest()
		writeJSON(w, bodyOf(cmp.Or(rep, &report.Report{})))
	}
}

func writeJSON(w http.ResponseWriter, body any) {
	text, err := json.Marshal(body)
	if err != nil {
		http.Error(w, "cannot write the report as JSON: "+err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(append(text, '\n')) // A client that has gone needs no answer.
}

func failAPI(w http.ResponseWriter, err error) {
	status := http.StatusInternalServerError
	if errors.Is(err, fs.ErrNotExist) {
		status = http.StatusNotFound
	}
	if errors.As(err, new(mistaken)) {
		status = http.StatusBadRequest
	}
	http.Error(w, err.Error(), status)
}

// mistaken is the error for a request that makes no sense.
type mistaken struct{ error }
