package ui

import (
	"bytes"
	"errors"
	"io/fs"
	"net/http"
	"net/url"
	"strings"

	"github.com/a-h/templ"

	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/ui/internal/view"
)

// pageFunc chooses what to show for a request.
type pageFunc func(*http.Request, *view.Page) (templ.Component, error)

// livePath goes before a page's path to make its stream's.
const livePath = "/live"

func (d *dashboard) routePages(mux *http.ServeMux) {
	for pattern, page := range map[string]func(*view.Page) templ.Component{
		"/{$}": view.Overview, "/pools": view.Pools, "/pool": view.Pool, "/sale": view.Sale,
		"/database": view.Database, "/alerts": view.Alerts, "/targets": view.Targets, "/wall": view.Wall,
	} {
		d.route(mux, pattern, func(_ *http.Request, p *view.Page) (templ.Component, error) { return page(p), nil })
	}
	mux.Handle("GET /wall/choose", d.servePage(func(_ *http.Request, p *view.Page) (templ.Component, error) {
		p.Static = true
		return view.WallChooser(p), nil
	}))
	mux.HandleFunc("GET /", func(w http.ResponseWriter, r *http.Request) { d.refuse(w, r, errNoPage) })
}

var (
	errNoPage   = errors.New("there is no page at this address")
	errReadOnly = errors.New("this dashboard runs with --no-login, so nobody may change anything through it")
)

// route serves a page, and the stream that keeps it live.
func (d *dashboard) route(mux *http.ServeMux, pattern string, page pageFunc) {
	mux.Handle("GET "+pattern, d.servePage(page))
	mux.Handle("GET "+livePath+pattern, d.serveStream(page))
}

func (d *dashboard) servePage(page pageFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		rep, _ := d.Reports.Latest()
		html, p, err := d.render(r, page, rep)
		if err == nil && p.Unpinned != "" {
			err = p.Unpinned
		}
		if elsewhere, ok := errors.AsType[view.Elsewhere](err); ok {
			http.Redirect(w, r, string(elsewhere), http.StatusFound)
			return
		}
		if err != nil {
			d.refuse(w, r, err)
			return
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		if p.NotFound {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = w.Write(html) // A client that has gone needs no answer.
	}
}

func (d *dashboard) render(r *http.Request, page pageFunc, rep *report.Report) ([]byte, *view.Page, error) {
	p, err := view.NewPage(d.site, strings.TrimPrefix(r.URL.Path, livePath), r.URL.Query(), rep)
	if err != nil {
		return nil, nil, err
	}
	component, err := page(r, p)
	if err != nil {
		return nil, nil, err
	}
	var html bytes.Buffer
	err = component.Render(r.Context(), &html)
	return html.Bytes(), p, err
}

// refuse answers with a page that says what was wrong.
func (d *dashboard) refuse(w http.ResponseWriter, r *http.Request, problem error) {
	status, title := http.StatusBadRequest, "That did not work"
	if errors.Is(problem, errNoPage) || errors.Is(problem, fs.ErrNotExist) {
		status, title = http.StatusNotFound, "Not found"
	}
	if errors.Is(problem, errReadOnly) {
		status, title = http.StatusForbidden, "Read-only"
	}
	rep, _ := d.Reports.Latest()
	p, _ := view.NewPage(d.site, r.URL.Path, url.Values{}, rep) // An empty query is valid.
	p.Static = true
	templ.Handler(view.Problem(p, title, problem.Error()), templ.WithStatus(status)).ServeHTTP(w, r)
}

// serveForm does what a form asks, and sends the browser on to the path that act returns.
func (d *dashboard) serveForm(act func(*http.Request) (string, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if d.ReadOnly {
			d.refuse(w, r, errReadOnly)
			return
		}
		next, err := "", r.ParseForm()
		if err == nil {
			next, err = act(r)
		}
		if err != nil {
			d.refuse(w, r, err)
			return
		}
		http.Redirect(w, r, d.Prefix+next, http.StatusSeeOther)
	}
}
