package ui

import (
	"net/http"

	"github.com/a-h/templ"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/ui/internal/view"
)

func (d *dashboard) routeDrills(mux *http.ServeMux) {
	d.route(mux, "/drills", func(_ *http.Request, p *view.Page) (templ.Component, error) {
		run, ok := d.Drills.Current()
		return view.Drills(p, d.Drills.List(), frame.KnownIf(ok, run)), nil
	})
	mux.Handle("POST /drills/start", d.serveForm(func(r *http.Request) (string, error) {
		return "/drills", d.Drills.Start(r.PostForm.Get("name"))
	}))
	mux.Handle("POST /drills/resume", d.serveForm(func(*http.Request) (string, error) {
		d.Drills.Resume()
		return "/drills", nil
	}))
}
