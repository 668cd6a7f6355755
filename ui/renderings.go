package ui

import (
	"bytes"
	"cmp"
	"compress/flate"
	"strings"
	"sync"
	"time"
)

const (
	// refreshInterval is the least time between two renderings of a page.
	refreshInterval = 500 * time.Millisecond
	// restFactor makes a page that is slow to render rest for longer, so that it
	// takes a fifth of a core at most.
	restFactor = 4
)

// rendering is a page as one server-sent event, shared by all its viewers.
type rendering struct {
	event []byte
	// deflated is event as deflate blocks that refer to nothing before them, so
	// that they can go into any viewer's stream.
	deflated func() []byte
	// It is out of date once newer is closed and rested has passed.
	newer  <-chan struct{}
	rested time.Time
}

var newlines = strings.NewReplacer("\r\n", "\ndata: ", "\r", "\ndata: ", "\n", "\ndata: ")

func newRendering(html []byte, newer <-chan struct{}, began time.Time) *rendering {
	event := []byte("data: " + newlines.Replace(string(html)) + "\n\n")
	return &rendering{
		event: event, deflated: sync.OnceValue(func() []byte { return deflate(event) }),
		newer: newer, rested: began.Add(max(refreshInterval, (1+restFactor)*time.Since(began))),
	}
}

func (r *rendering) outdated() bool {
	select {
	case <-r.newer:
		return !time.Now().Before(r.rested)
	default:
		return false
	}
}

var deflaters = sync.Pool{New: func() any {
	w, _ := flate.NewWriter(nil, flate.BestSpeed) // The level is valid.
	return w
}}

func deflate(plain []byte) []byte {
	var packed bytes.Buffer
	w := deflaters.Get().(*flate.Writer)
	defer deflaters.Put(w)
	w.Reset(&packed)
	_, _ = w.Write(plain) // A buffer takes everything.
	_ = w.Flush()
	return packed.Bytes()
}

// renderings holds the latest rendering of each page that somebody is viewing.
type renderings struct {
	mu      sync.Mutex
	pages   map[string]*viewedPage
	viewers int
}

type viewedPage struct {
	// viewers is guarded by the renderings' mutex.
	viewers int

	mu     sync.Mutex
	latest *rendering
}

// maxViewers bounds the open streams, and with them the pages being rendered.
const maxViewers = 1000

// join counts a viewer of the page at an address until leave is called. It returns nil if there are too many.
func (r *renderings) join(address string) (page *viewedPage, leave func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.viewers == maxViewers {
		return nil, nil
	}
	if r.pages == nil {
		r.pages = map[string]*viewedPage{}
	}
	page = cmp.Or(r.pages[address], &viewedPage{})
	r.pages[address] = page
	page.viewers++
	r.viewers++
	return page, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.viewers--
		page.viewers--
		if page.viewers == 0 {
			delete(r.pages, address)
		}
	}
}

// current returns the page's rendering. The first viewer to find it out of date makes the next.
func (p *viewedPage) current(render func() (*rendering, error)) (*rendering, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.latest == nil || p.latest.outdated() {
		next, err := render()
		if err != nil {
			return nil, err
		}
		p.latest = next
	}
	return p.latest, nil
}
