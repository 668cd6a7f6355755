package ui

import (
	"net/http"

	"github.com/a-h/templ"

	"github.com/poolwatch/poolwatch/ui/internal/view"
)

func (d *dashboard) routeFindings(mux *http.ServeMux) {
	d.route(mux, "/finding", func(r *http.Request, p *view.Page) (templ.Component, error) {
		if p.Report == nil {
			return view.Starting(p), nil
		}
		dossier, err := p.Dossier(r.Context())
		if err != nil {
			return nil, err
		}
		sections, err := causeSections()
		return view.Finding(p, dossier, sections[string(dossier.Cause)]), err
	})
}
