package ui_test

import (
	"bufio"
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
)

// viewer reads a page's stream.
type viewer struct{ lines *bufio.Reader }

func (s *site) view(tb testing.TB, path string) viewer {
	tb.Helper()
	client := http.Client{Timeout: localtest.Patience}
	answer, err := client.Get(s.url("/live" + path))
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = answer.Body.Close() })
	return viewer{bufio.NewReader(answer.Body)}
}

func (v viewer) await(tb testing.TB, text string) {
	tb.Helper()
	for {
		line, err := v.lines.ReadString('\n')
		if err != nil {
			tb.Fatalf("the stream ended without %q: %v", text, err)
		}
		if strings.Contains(line, text) {
			return
		}
	}
}

func TestFiftyViewersShareOneRendering(t *testing.T) {
	s := newSite(t, shop.Report(brief(moment)))
	viewers := make([]viewer, 50)
	for i := range viewers {
		viewers[i] = s.view(t, "/")
	}
	s.publish(shop.Report(brief(moment.Add(time.Second))))
	for _, v := range viewers {
		v.await(t, "for 21 s")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.reads != 2 {
		t.Errorf("two reports were rendered %d times", s.reads)
	}
}

// wire is a viewer's connection that calls a function for each write.
type wire struct {
	*httptest.ResponseRecorder
	write func([]byte)
}

func (w wire) Write(data []byte) (int, error) {
	w.write(data)
	return len(data), nil
}

func (s *site) connect(ctx context.Context, write func([]byte)) {
	request := httptest.NewRequestWithContext(ctx, http.MethodGet, prefix+"/live/", nil)
	request.Header.Set("Accept-Encoding", "gzip")
	s.handler.ServeHTTP(wire{httptest.NewRecorder(), write}, request)
}

func TestAStalledViewerHoldsNobodyUp(t *testing.T) {
	s := newSite(t, shop.Report(brief(moment)))
	stalled := make(chan struct{})
	stall := sync.OnceFunc(func() { close(stalled); <-t.Context().Done() })
	go s.connect(t.Context(), func([]byte) { stall() })
	<-stalled
	v := s.view(t, "/")
	s.publish(shop.Report(brief(moment.Add(time.Second))))
	v.await(t, "for 21 s")
}
