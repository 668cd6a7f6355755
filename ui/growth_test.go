package ui_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/css"
	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/heapprofiler"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
)

// BenchmarkPageLeftOpen reports what each half of an hour's updates adds to the
// Overview's heap. They are sent as fast as the page takes them.
func BenchmarkPageLeftOpen(b *testing.B) {
	const warmUp, halfHour = 240, 3600
	s := newSite(b, shop.Report(upTo(moment)))
	send := s.unpaced("/")
	page := openTab(b, s.url("/"))
	page.visit(s.url("/"))
	// DevTools would keep every message and node for its panels.
	for _, disable := range []cdp.Command[cdp.Empty, cdp.Empty]{network.Disable, css.Disable, dom.Disable} {
		if _, err := chromedp.Call(page.ctx, disable, cdp.Empty{}); err != nil {
			b.Fatal(err)
		}
	}
	now := moment
	publishNext := func() (mark string) {
		now = now.Add(time.Second / 2)
		report := shop.Report(upTo(now))
		report.Warnings = []string{fmt.Sprint("update-", now.UnixMilli())}
		s.publish(report)
		return report.Warnings[0]
	}
	next := publishNext()
	heapAfter := func(updates int) heap {
		for range updates {
			send()
			sent := next
			next = publishNext()
			// The expression never changes, or each would be compiled and kept.
			localtest.Eventually(b, sent, func() bool {
				return page.eval(`document.querySelector("main").textContent.match(/update-\d+/)`) == sent
			})
		}
		return page.heap()
	}
	start, half, end := heapAfter(warmUp), heapAfter(halfHour), heapAfter(halfHour)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(start.data/1000, "data-kB")
	b.ReportMetric((half.data-start.data)/1000, "first-half-kB")
	b.ReportMetric((end.data-half.data)/1000, "second-half-kB")
	b.ReportMetric((end.code-start.code)/1000, "compiled-kB")
}

// unpaced replaces the site's stream with one that carries the page at each call of send.
func (s *site) unpaced(path string) (send func()) {
	pages, paced := make(chan string), s.handler
	s.handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != prefix+"/live"+path {
			paced.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		for http.NewResponseController(w).Flush() == nil {
			select {
			case <-r.Context().Done():
				return
			case page := <-pages:
				fmt.Fprintf(w, "data: %s\n\n", strings.ReplaceAll(page, "\n", "\ndata: "))
			}
		}
	})
	s.start()
	return func() {
		page := httptest.NewRecorder()
		paced.ServeHTTP(page, httptest.NewRequest(http.MethodGet, prefix+path, nil))
		pages <- page.Body.String()
	}
}

// heap is in bytes. Code is what the engine has compiled, which it does in steps as functions get hot.
type heap struct{ data, code float64 }

func (t *tab) heap() (h heap) {
	var text bytes.Buffer
	listening, stop := context.WithCancel(t.ctx)
	defer stop()
	err := chromedp.Listen(listening, func(event any) {
		if chunk, ok := event.(*heapprofiler.EventAddHeapSnapshotChunk); ok {
			t.mu.Lock()
			defer t.mu.Unlock()
			text.WriteString(chunk.Chunk)
		}
	})
	if err == nil {
		_, err = chromedp.Call(t.ctx, heapprofiler.TakeHeapSnapshot, heapprofiler.TakeHeapSnapshotParams{})
	}
	if err != nil {
		t.tb.Fatal(err)
	}
	var file struct {
		Snapshot struct {
			Meta struct {
				Fields []string `json:"node_fields"`
				// Types has the names of a node's types first; the array drops the rest.
				Types [1][]string `json:"node_types"`
			}
		}
		Nodes []int
	}
	localtest.Await(t.tb, "the whole heap snapshot", func() (bool, error) {
		t.mu.Lock()
		defer t.mu.Unlock()
		err := json.Unmarshal(text.Bytes(), &file)
		return err == nil, err
	})
	meta := file.Snapshot.Meta
	kind, size := slices.Index(meta.Fields, "type"), slices.Index(meta.Fields, "self_size")
	for node := range slices.Chunk(file.Nodes, len(meta.Fields)) {
		if meta.Types[0][node[kind]] == "code" {
			h.code += float64(node[size])
		} else {
			h.data += float64(node[size])
		}
	}
	return h
}
