package ui

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"
)

const (
	// aliveInterval lets a page tell a quiet dashboard from a lost one.
	aliveInterval = 2 * time.Second
	// stallLimit is how long a viewer may refuse to read before it is cut off.
	stallLimit = 10 * time.Second
	// gzipHeader opens a stream of deflate blocks. The stream has no end, so it needs no trailer.
	gzipHeader = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff"
)

var aliveEvent = []byte("event: alive\ndata:\n\n")

var alive = &rendering{event: aliveEvent, deflated: sync.OnceValue(func() []byte { return deflate(aliveEvent) })}

// serveStream sends a page again whenever there is a newer report. A slow viewer skips renderings.
func (d *dashboard) serveStream(page pageFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		viewed, leave := d.renderings.join(r.URL.Path + "?" + r.URL.Query().Encode())
		if viewed == nil {
			http.Error(w, fmt.Sprintf("the dashboard has %d live pages open, which is its limit", maxViewers), http.StatusServiceUnavailable)
			return
		}
		defer leave()
		render := func() (*rendering, error) {
			rep, newer := d.Reports.Latest()
			began := time.Now()
			// The rendering is for every viewer, so it does not end with this one.
			html, _, err := d.render(r.WithContext(context.WithoutCancel(r.Context())), page, rep)
			return newRendering(html, newer, began), err
		}
		current, err := viewed.current(render)
		if err != nil {
			d.refuse(w, r, err)
			return
		}
		s := openStream(w, r)
		for err == nil && s.send(current) && s.awaitOutdated(r.Context(), current) {
			current, err = viewed.current(render)
		}
	}
}

// stream is one viewer's connection. Its methods report whether the viewer is still there.
type stream struct {
	w       http.ResponseWriter
	gzipped bool
}

func openStream(w http.ResponseWriter, r *http.Request) stream {
	s := stream{w: w, gzipped: strings.Contains(r.Header.Get("Accept-Encoding"), "gzip")}
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no") // or nginx would hold events back
	if s.gzipped {
		w.Header().Set("Content-Encoding", "gzip")
		_, _ = io.WriteString(w, gzipHeader) // The first send finds any error.
	}
	return s
}

func (s stream) send(r *rendering) bool {
	event := r.event
	if s.gzipped {
		event = r.deflated()
	}
	control := http.NewResponseController(s.w)
	_ = control.SetWriteDeadline(time.Now().Add(stallLimit)) // Without deadlines, it ends with its request.
	_, err := s.w.Write(event)
	return err == nil && control.Flush() == nil
}

// awaitOutdated waits until the rendering is out of date.
func (s stream) awaitOutdated(ctx context.Context, r *rendering) bool {
	heartbeat := time.NewTicker(aliveInterval)
	defer heartbeat.Stop()
	newer, rested := r.newer, time.After(time.Until(r.rested))
	for !r.outdated() {
		select {
		case <-ctx.Done():
			return false
		case <-newer:
			newer = nil
		case <-rested:
		case <-heartbeat.C:
			if !s.send(alive) {
				return false
			}
		}
	}
	return ctx.Err() == nil
}
