package ui

import (
	"cmp"
	"net/http"

	"github.com/a-h/templ"

	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/ui/internal/view"
)

func (d *dashboard) routeIncidents(mux *http.ServeMux) {
	d.route(mux, "/incidents", func(_ *http.Request, p *view.Page) (templ.Component, error) { return view.Incidents(p), nil })
	d.route(mux, "/incidents/{id}", func(r *http.Request, p *view.Page) (_ templ.Component, err error) {
		p.Recording, err = d.History.Recording(r.Context(), r.PathValue("id"))
		return view.Incident(p), err
	})
	mux.Handle("GET /compare", d.servePage(d.comparePage))
	mux.Handle("POST /recordings", d.serveForm(d.keepRecording))
	mux.Handle("POST /incidents/{id}/evidence", d.serveForm(func(r *http.Request) (string, error) {
		id := r.PathValue("id")
		return "/incidents/" + id, d.History.Choose(r.Context(), id, r.PostForm.Get("chosen") == "true")
	}))
	mux.Handle("POST /incidents/{id}/delete", d.serveForm(func(r *http.Request) (string, error) {
		return "/incidents", d.History.Delete(r.Context(), r.PathValue("id"))
	}))
}

func (d *dashboard) incidents() []report.Incident {
	switch {
	case d.Replay != nil:
		return []report.Incident{d.Replay.Incident}
	case d.History != nil:
		return d.History.Incidents()
	default:
		return nil
	}
}

func (d *dashboard) keepRecording(r *http.Request) (string, error) {
	kept, err := view.ParseRange(r.PostForm)
	if err != nil {
		return "", err
	}
	rep, _ := d.Reports.Latest()
	id, err := d.History.Keep(r.Context(), r.PostForm.Get("name"), cmp.Or(rep, &report.Report{}), view.PoolKey(r.PostForm), kept)
	return "/incidents/" + id, err
}
