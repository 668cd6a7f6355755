package poolwatch

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/frame/secret"
)

// maxControlBytes is room for maxControls with long names.
const maxControlBytes = 256 << 10

// Handler serves the dashboard. It looks at the path's last element alone, so
// it works under any prefix; the dashboard expects /poolwatch/ unless told.
//
//	GET …/feed?cursor=C   frames and events since C, as JSON
//	GET, PUT …/controls   the operator's controls, if Options.ControlToken is set
//
// The feed names routes, source files and statements. Serve it on an internal listener,
// or set Options.FeedToken.
func (w *Watcher) Handler() http.Handler {
	return http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		switch name := path.Base(r.URL.Path); {
		case name != "feed" && name != "controls":
			http.Error(rw, "poolwatch serves feed and controls under this prefix", http.StatusNotFound)
		case w.ctx.Err() != nil:
			http.Error(rw, errClosed.Error(), http.StatusServiceUnavailable)
		case name == "feed":
			w.serveFeed(rw, r)
		default:
			w.serveControls(rw, r)
		}
	})
}

func (w *Watcher) serveFeed(rw http.ResponseWriter, r *http.Request) {
	if allow(rw, r, http.MethodGet) && (w.opts.FeedToken == "" || authorize(rw, r, w.opts.FeedToken, "FeedToken")) {
		query := r.URL.Query()
		writeJSON(rw, w.feed(query.Get("cursor"), query.Has("coarse")))
	}
}

func (w *Watcher) serveControls(rw http.ResponseWriter, r *http.Request) {
	if w.opts.ControlToken == "" {
		http.Error(rw, "controls are off: the service must set Options.ControlToken", http.StatusForbidden)
		return
	}
	if !allow(rw, r, http.MethodGet, http.MethodPut) || !authorize(rw, r, w.opts.ControlToken, "ControlToken") {
		return
	}
	if r.Method == http.MethodPut {
		if status, err := w.putControls(rw, r); err != nil {
			http.Error(rw, err.Error(), status)
			return
		}
	}
	held := w.controls.acks()
	rw.Header().Set("ETag", frame.ControlsTag(held))
	writeJSON(rw, struct {
		Controls []frame.ControlAck `json:"controls"`
	}{held})
}

// putControls returns the status that goes with its error.
func (w *Watcher) putControls(rw http.ResponseWriter, r *http.Request) (status int, err error) {
	body, err := io.ReadAll(http.MaxBytesReader(rw, r.Body, maxControlBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return http.StatusRequestEntityTooLarge, fmt.Errorf("the body is over %d bytes", maxControlBytes)
	}
	set, invalid := parseControls(body)
	if err := cmp.Or(err, invalid); err != nil {
		return http.StatusBadRequest, fmt.Errorf("no control was changed: %w", err)
	}
	if err := w.setControls(set.Controls, r.Header.Get("If-Match")); err != nil {
		return http.StatusPreconditionFailed, fmt.Errorf("no control was changed: %w", err)
	}
	return http.StatusOK, nil
}

func allow(rw http.ResponseWriter, r *http.Request, methods ...string) bool {
	if slices.Contains(methods, r.Method) {
		return true
	}
	rw.Header().Set("Allow", strings.Join(methods, ", "))
	http.Error(rw, "use "+strings.Join(methods, " or "), http.StatusMethodNotAllowed)
	return false
}

// authorize answers a request that lacks the token.
func authorize(rw http.ResponseWriter, r *http.Request, token, option string) bool {
	if secret.Bears(r, token) {
		return true
	}
	rw.Header().Set("WWW-Authenticate", `Bearer realm="poolwatch"`)
	http.Error(rw, "send the service's "+option+" as a bearer token", http.StatusUnauthorized)
	return false
}

func writeJSON[T any](rw http.ResponseWriter, v T) {
	body, err := json.Marshal(v)
	if err != nil {
		http.Error(rw, err.Error(), http.StatusInternalServerError)
		return
	}
	rw.Header().Set("Content-Type", "application/json")
	rw.Header().Set("Content-Length", strconv.Itoa(len(body))) // or a long answer takes several writes and reads
	rw.Header().Set("Cache-Control", "no-store")
	_, _ = rw.Write(body) // a reader that went away asks again with the same cursor
}
