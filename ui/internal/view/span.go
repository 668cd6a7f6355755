package view

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"time"

	prometheus "github.com/prometheus/common/model"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

const (
	// defaultSpan is what a report itself holds.
	defaultSpan  = 2 * time.Minute
	shortestSpan = 2 * time.Second
	longestSpan  = 366 * 24 * time.Hour
)

// span is the range that a query asks for: the last so long, a fixed one, or neither.
type span struct {
	last  time.Duration
	fixed report.Range
}

func parseSpan(query url.Values) (span, error) {
	if query.Get("from") != "" || query.Get("to") != "" {
		fixed, err := ParseRange(query)
		return span{fixed: fixed}, err
	}
	text := query.Get("range")
	if text == "" {
		return span{}, nil
	}
	last, err := prometheus.ParseDuration(text)
	if err != nil || time.Duration(last) < shortestSpan || time.Duration(last) > longestSpan {
		return span{}, fmt.Errorf("range %q is not a length from 2s to 366d; write it as 15m, 6h or 7d", text)
	}
	return span{last: time.Duration(last)}, nil
}

// ParseRange reads from and to, each as RFC 3339 or as milliseconds since 1970.
func ParseRange(values url.Values) (report.Range, error) {
	var ends [2]time.Time
	for i, name := range []string{"from", "to"} {
		text := values.Get(name)
		at, err := time.Parse(time.RFC3339, text)
		if milli, notNumber := strconv.ParseInt(text, 10, 64); notNumber == nil {
			at, err = time.UnixMilli(milli), nil
		}
		// Nanoseconds since 1970 overflow in 2262.
		if err != nil || at.Year() < 1970 || at.Year() > 2200 {
			return report.Range{}, fmt.Errorf("%s %q is not a time; write it as 2026-11-27T20:00:00Z, or as milliseconds since 1970", name, text)
		}
		ends[i] = at
	}
	r := report.Range{From: ends[0], To: ends[1]}
	if r.Length() <= 0 || r.Length() > longestSpan {
		return report.Range{}, errors.New("to must be later than from, by a year at most")
	}
	r.To = r.From.Add(max(r.Length(), shortestSpan))
	return r, nil
}

func (s span) isFixed() bool { return !s.fixed.To.IsZero() }

// shown returns the range of the page's charts.
func (p *Page) shown() report.Range {
	switch {
	case p.span.isFixed():
		return p.span.fixed
	case p.Recording != nil:
		return p.Recording.Range
	}
	end := p.Report.Now.Truncate(frame.FrameLength)
	return report.Range{From: end.Add(-cmp.Or(p.span.last, p.watched())), To: end}
}

// watched is the default span, or less while the pools are younger, so that the first minutes fill the charts.
func (p *Page) watched() time.Duration {
	const least, grain = 30 * time.Second, 10 * time.Second
	watched := least
	for _, q := range p.pools {
		for _, in := range q.Instances {
			if len(in.Frames) > 0 {
				watched = max(watched, p.Report.Now.Sub(in.Frames[0].End).Truncate(grain)+grain)
			}
			if watched >= defaultSpan {
				return defaultSpan
			}
		}
	}
	return watched
}

// presets are the ranges that one click chooses.
func (p *Page) presets() []choice {
	if p.Recording != nil {
		return []choice{{name: "all", link: p.here("from", "", "to", ""), chosen: !p.span.isFixed()}}
	}
	names := []string{"1m", "2m"}
	if p.History != nil {
		names = append(names, "15m", "1h", "6h", "1d", "7d", "30d")
	}
	presets := make([]choice, len(names))
	for i, name := range names {
		chosen := !p.span.isFixed() && name == cmp.Or(p.Query.Get("range"), "2m")
		presets[i] = choice{name: name, link: p.here("range", name, "from", "", "to", ""), chosen: chosen}
	}
	return presets
}

// moved links to the shown range with each end moved by a share of its length.
func (p *Page) moved(from, to float64) string {
	r := p.shown()
	by := func(t time.Time, share float64) string {
		return millis(t.Add(time.Duration(share * float64(min(r.Length(), longestSpan/2)))))
	}
	return p.here("range", "", "from", by(r.From, from), "to", by(r.To, to))
}

func millis(t time.Time) string { return strconv.FormatInt(t.UnixMilli(), 10) }
