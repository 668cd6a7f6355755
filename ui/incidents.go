package ui

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"mime"
	"net/http"

	"github.com/a-h/templ"

	"github.com/poolwatch/poolwatch/internal/model"
	"github.com/poolwatch/poolwatch/ui/internal/view"
)

const (
	fileRoute    = "GET /api/v1/incidents/{id}/file"
	summaryRoute = "GET /api/v1/incidents/{id}/summary"
)

func (d *dashboard) routeIncidents(mux *http.ServeMux) {
	d.route(mux, "/incidents", func(_ *http.Request, p *view.Page) (templ.Component, error) { return view.Incidents(p), nil })
	d.route(mux, "/incidents/{id}", func(r *http.Request, p *view.Page) (_ templ.Component, err error) {
		if p.Recording, err = d.History.Recording(r.Context(), r.PathValue("id")); err != nil {
			return nil, err
		}
		return view.Incident(p), nil
	})
	mux.HandleFunc(fileRoute, func(w http.ResponseWriter, r *http.Request) {
		serveFile(w, r, func() ([]byte, error) { return d.History.Export(r.Context(), r.PathValue("id")) })
	})
	mux.HandleFunc(summaryRoute, d.serveIncidentSummary)
	mux.Handle("POST /recordings", d.serveForm(d.keepRecording))
	mux.Handle("POST /incidents/{id}/evidence", d.serveForm(func(r *http.Request) (string, error) {
		id := r.PathValue("id")
		return "/incidents/" + id, d.History.Choose(r.Context(), id, r.PostForm.Get("chosen") == "true")
	}))
	mux.Handle("POST /incidents/{id}/delete", d.serveForm(func(r *http.Request) (string, error) {
		return "/incidents", d.History.Delete(r.Context(), r.PathValue("id"))
	}))
}

func (d *dashboard) routeReplay(mux *http.ServeMux) {
	route := func(pattern string, serve http.HandlerFunc) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if r.PathValue("id") != d.Replay.Incident.ID {
				http.NotFound(w, r)
				return
			}
			serve(w, r)
		})
	}
	route(summaryRoute, func(w http.ResponseWriter, _ *http.Request) { serveSummary(w, d.Replay) })
	if d.ReplayFile != nil {
		route(fileRoute, func(w http.ResponseWriter, r *http.Request) { serveFile(w, r, d.ReplayFile) })
	}
}

func (d *dashboard) incidents() []model.Incident {
	switch {
	case d.Replay != nil:
		return []model.Incident{d.Replay.Incident}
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
	report, _ := d.Reports.Latest()
	id, err := d.History.Keep(r.Context(), r.PostForm.Get("name"), cmp.Or(report, &model.Report{}), poolOf(r.PostForm), kept)
	return "/incidents/" + id, err
}

func serveFile(w http.ResponseWriter, r *http.Request, export func() ([]byte, error)) {
	file, err := export()
	if err != nil {
		failAPI(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": "incident-" + r.PathValue("id") + ".json"}))
	_, _ = w.Write(file) // A client that has gone needs no answer.
}

func (d *dashboard) serveIncidentSummary(w http.ResponseWriter, r *http.Request) {
	recording, err := d.History.Recording(r.Context(), r.PathValue("id"))
	if err != nil {
		failAPI(w, err)
		return
	}
	serveSummary(w, recording)
}

func serveSummary(w http.ResponseWriter, recording *model.Recording) {
	w.Header().Set("Content-Type", "text/markdown; charset=utf-8")
	_, _ = io.WriteString(w, view.Summary(*recording)) // A client that has gone needs no answer.
}

func failAPI(w http.ResponseWriter, err error) {
	status := http.StatusInternalServerError
	if errors.Is(err, fs.ErrNotExist) {
		status = http.StatusNotFound
	}
	http.Error(w, err.Error(), status)
}
