package ui

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"mime"
	"net/http"

	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/ui/internal/view"
)

// recordings is the part of History that a replay has too.
type recordings interface {
	Recording(ctx context.Context, id string) (*report.Recording, error)
	// Export returns an incident or a recording as an incident file.
	Export(ctx context.Context, id string) ([]byte, error)
}

// recordings returns nil if the dashboard has none.
func (d *dashboard) recordings() recordings {
	switch {
	case d.History != nil:
		return d.History
	case d.Replay != nil:
		return replayed{d.Replay, d.ReplayFile}
	default:
		return nil
	}
}

// routeDownloads serves each recording as an incident file and as a summary.
func routeDownloads(mux *http.ServeMux, from recordings) {
	mux.HandleFunc("GET /api/v1/incidents/{id}/file", func(w http.ResponseWriter, r *http.Request) {
		file, err := from.Export(r.Context(), r.PathValue("id"))
		if err != nil {
			failAPI(w, err)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": "incident-" + r.PathValue("id") + ".json"}))
		_, _ = w.Write(file) // A client that has gone needs no answer.
	})
	mux.HandleFunc("GET /api/v1/incidents/{id}/summary", func(w http.ResponseWriter, r *http.Request) {
		recording, err := from.Recording(r.Context(), r.PathValue("id"))
		if err != nil {
			failAPI(w, err)
			return
		}
		w.Header().Set("Content-Type", "text/markdown; charset=utf-8")
		_, _ = io.WriteString(w, view.Summary(*recording))
	})
}

// replayed is the one recording of a replay.
type replayed struct {
	recording *report.Recording
	file      []byte
}

func (r replayed) Recording(_ context.Context, id string) (*report.Recording, error) {
	return r.recording, r.check(id)
}

func (r replayed) Export(_ context.Context, id string) ([]byte, error) { return r.file, r.check(id) }

func (r replayed) check(id string) error {
	if id != r.recording.Incident.ID {
		return fmt.Errorf("%w; this replay has only the incident %s", fs.ErrNotExist, r.recording.Incident.ID)
	}
	return nil
}
