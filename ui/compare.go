package ui

import (
	"net/http"

	"github.com/a-h/templ"

	"github.com/poolwatch/poolwatch/internal/judge/compare"
	"github.com/poolwatch/poolwatch/ui/internal/view"
)

// comparePage holds still, since what it compares is over.
func (d *dashboard) comparePage(r *http.Request, p *view.Page) (templ.Component, error) {
	p.Static = true
	if p.Query.Get("before") == "" || p.Query.Get("after") == "" {
		return view.Compare(p, nil), nil
	}
	before, err := d.History.Recording(r.Context(), p.Query.Get("before"))
	if err != nil {
		return nil, err
	}
	after, err := d.History.Recording(r.Context(), p.Query.Get("after"))
	if err != nil {
		return nil, err
	}
	return view.Compare(p, new(compare.Recordings(*before, *after))), nil
}
