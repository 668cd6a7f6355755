// Package ui is the dashboard: pages rendered on the server, kept live by
// server-sent events, and the JSON API.
package ui

import (
	"io/fs"
	"net/http"
	"strings"

	"github.com/poolwatch/poolwatch/internal/judge/verdict"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/ui/internal/assets"
	"github.com/poolwatch/poolwatch/ui/internal/view"
)

const (
	contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
	// maxForm is far above any form that the pages send.
	maxForm = 16 << 10
)

// New returns the dashboard. It starts no goroutine. A page's live stream lasts
// until its request's context ends, so a server that is to shut down promptly
// cancels its BaseContext first.
func New(options Options) http.Handler {
	options.Prefix = strings.TrimSuffix("/"+strings.Trim(options.Prefix, "/"), "/")
	if options.Replay != nil {
		worst := options.Replay.AtWorst()
		worst.Verdicts = verdict.Of(worst)
		options.Reports = stillReport{worst}
	}
	d := &dashboard{Options: options, site: &view.Site{
		Prefix: options.Prefix, History: options.History, Replay: options.Replay, ReadOnly: options.ReadOnly,
		Controls: options.Controls != nil, WhatIf: options.Forecaster != nil, Drills: options.Drills != nil,
	}}
	mux := http.NewServeMux()
	mux.HandleFunc(assets.Pattern, assets.Serve)
	d.routeAPI(mux)
	d.routePages(mux)
	d.routeAdvice(mux)
	d.routeFindings(mux)
	d.routeRunbooks(mux)
	if d.History != nil {
		d.routeIncidents(mux)
	}
	if d.recordings() != nil {
		routeDownloads(mux, d.recordings())
	}
	if d.Drills != nil {
		d.routeDrills(mux)
	}
	if d.Grafana != nil {
		d.site.Grafana, _ = fs.Glob(d.Grafana, "*.json") // The pattern is valid.
		mux.HandleFunc("GET /grafana/{name}", func(w http.ResponseWriter, r *http.Request) {
			http.ServeFileFS(w, r, d.Grafana, r.PathValue("name"))
		})
	}
	return secured(mux)
}

type dashboard struct {
	Options
	site       *view.Site
	renderings renderings
}

// secured refuses forms from other sites, and keeps the pages from running or loading anything foreign.
func secured(next http.Handler) http.Handler {
	next = http.NewCrossOriginProtection().Handler(http.MaxBytesHandler(next, maxForm))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("X-Frame-Options", "DENY")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

// stillReport is a report that nothing follows.
type stillReport struct{ report *report.Report }

func (s stillReport) Latest() (*report.Report, <-chan struct{}) { return s.report, nil }
