package ui

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/a-h/templ"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
	"github.com/poolwatch/poolwatch/ui/internal/view"
)

const (
	// maxLoad is as far as recorded arrivals can sensibly be stretched.
	maxLoad = 100
	// maxCount is above any pool or gate that one instance could run.
	maxCount = 100_000
)

func (d *dashboard) routeAdvice(mux *http.ServeMux) {
	mux.Handle("GET /advice", d.servePage(func(r *http.Request, p *view.Page) (templ.Component, error) {
		return view.Advice(p, d.answer(r, p)), nil
	}))
	// A forecast is costly, and a preview must hold still, so the stream leaves both out.
	mux.Handle("GET "+livePath+"/advice", d.serveStream(func(_ *http.Request, p *view.Page) (templ.Component, error) {
		return view.Advice(p, view.Asked{}), nil
	}))
	if d.Controls != nil {
		mux.Handle("POST /controls", d.serveForm(d.applyControl))
		mux.Handle("POST /controls/{id}/undo", d.serveForm(d.undoControl))
	}
}

// answer answers the forms that the query has filled in.
func (d *dashboard) answer(r *http.Request, p *view.Page) (asked view.Asked) {
	if d.Forecaster != nil && p.Query.Has("load") {
		forecast, err := d.forecast(r.Context(), p.Shown(), p.Query)
		asked.Forecast, asked.ForecastProblem = &forecast, err
	}
	if d.Controls != nil && p.Query.Has("kind") {
		control, err := parseControl(p.Query, p.Report)
		asked.Control, asked.ControlProblem = &control, err
		if err == nil {
			pool, _ := p.Report.Pool(control.PoolKey)
			asked.Reach = d.Controls.Reach(pool)
		}
	}
	return asked
}

func (d *dashboard) forecast(ctx context.Context, pool frame.PoolKey, form url.Values) (report.Forecast, error) {
	load, err := strconv.ParseFloat(form.Get("load"), 64)
	inRange := load > 0 && load <= maxLoad
	if err != nil || !inRange {
		return report.Forecast{}, fmt.Errorf("load %q must be a number above 0 and up to %d", form.Get("load"), maxLoad)
	}
	question := report.WhatIf{PoolKey: pool, Load: load, Route: form.Get("route"), Ordinary: form.Get("of") == "ordinary"}
	// An empty field leaves its setting as it is.
	optional := func(name report.Setting, text string, least int) frame.Maybe[int] {
		if text == "" || err != nil {
			return frame.Maybe[int]{}
		}
		var n int
		n, err = parseCount(string(name), text, least)
		return frame.Known(n)
	}
	for _, text := range form[string(report.SettingPermits)] {
		question.Permits = append(question.Permits, optional(report.SettingPermits, text, 0))
	}
	question.Max = optional(report.SettingMax, form.Get(string(report.SettingMax)), 1)
	question.MinIdle = optional(report.SettingMinIdle, form.Get(string(report.SettingMinIdle)), 0)
	if err != nil {
		return report.Forecast{}, err
	}
	return d.Forecaster.Forecast(ctx, question)
}

func parseCount(name, text string, least int) (int, error) {
	n, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || n < least || n > maxCount {
		return 0, fmt.Errorf("%s %q must be a whole number from %d to %s", name, text, least, words.Number(maxCount))
	}
	return n, nil
}
