package view

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/url"
	"strconv"
	"strings"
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
		if err != nil {
			return span{}, err
		}
		return span{fixed: wholeSeconds(fixed)}, nil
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

// wholeSeconds widens a range to what history can tell apart, so that it reads the same once it has left memory.
func wholeSeconds(r report.Range) report.Range {
	r.From = r.From.Truncate(time.Second)
	r.To = frame.Later(r.To.Add(time.Second-1).Truncate(time.Second), r.From.Add(time.Second))
	return r
}

// ParseRange reads from and to, and widens the range to what a chart can show.
func ParseRange(values url.Values) (report.Range, error) {
	from, fromErr := parseTime(values, "from")
	to, toErr := parseTime(values, "to")
	r := report.Range{From: from, To: to}
	if err := cmp.Or(fromErr, toErr, checkLength(r)); err != nil {
		return report.Range{}, err
	}
	r.To = r.From.Add(max(r.Length(), shortestSpan))
	return r, nil
}

// AskedRange reads an API request's range, of which any part may be left out. Then it is the last minute, or all of a recording.
func (s Source) AskedRange(query url.Values) (r report.Range, err error) {
	last, err := parseSpan(url.Values{"range": query["range"]})
	if err != nil {
		return r, err
	}
	r.To = cmp.Or(s.recorded.To, s.Snapshot.Now.Truncate(frame.FrameLength))
	if query.Get("to") != "" {
		if r.To, err = parseTime(query, "to"); err != nil {
			return r, err
		}
	}
	r.From = r.To.Add(-cmp.Or(last.last, s.recorded.Length(), time.Minute))
	if query.Get("from") != "" {
		r.From, err = parseTime(query, "from")
	}
	return r, cmp.Or(err, checkLength(r))
}

// parseTime reads RFC 3339, or seconds or milliseconds since 1970.
func parseTime(values url.Values, name string) (time.Time, error) {
	// As milliseconds this is in 1973, and as seconds in the year 5138.
	const leastMillis, mostMillis = 1e11, 1e14
	text := values.Get(name)
	// A zone's plus sign arrives as a space unless it was escaped.
	at, err := time.Parse(time.RFC3339, strings.ReplaceAll(text, " ", "+"))
	if number, notNumber := strconv.ParseFloat(text, 64); notNumber == nil && number >= 0 && number < mostMillis {
		if number < leastMillis {
			number *= 1000
		}
		at, err = time.UnixMilli(int64(math.Round(number))), nil
	}
	// Nanoseconds since 1970 overflow in 2262.
	if err != nil || at.Unix() < 0 || at.Year() > 2200 {
		return at, fmt.Errorf("%s %q is not a time; write it as 2026-11-27T20:00:00Z, or as seconds or milliseconds since 1970", name, text)
	}
	return at, nil
}

func checkLength(r report.Range) error {
	if r.Length() <= 0 || r.Length() > longestSpan {
		return errors.New("to must be later than from, by a year at most")
	}
	return nil
}

func (s span) isFixed() bool { return !s.fixed.To.IsZero() }

func (p *Page) isAnchored() bool { return !p.anchor.To.IsZero() }

// follows reports whether the page's range moves with the present.
func (p *Page) follows() bool { return !p.span.isFixed() && !p.isAnchored() && p.Recording == nil }

// shown returns the range of the page's charts.
func (p *Page) shown() report.Range {
	switch {
	case p.span.isFixed():
		return p.span.fixed
	case p.isAnchored():
		return p.anchor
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
	if p.Recording != nil || p.isAnchored() {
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

// moved links to a subject in the shown range, with each end moved by a share of its length.
func (p *Page) moved(of report.Subject, from, to float64) string {
	r := p.shown()
	by := func(t time.Time, share float64) string {
		return millis(t.Add(time.Duration(share * float64(min(r.Length(), longestSpan/2)))).Round(time.Second))
	}
	return p.here(append(p.naming(of), "range", "", "from", by(r.From, from), "to", by(r.To, to))...)
}

// naming returns the parts of a query that name a subject. A recording has only one.
func (p *Page) naming(of report.Subject) []string {
	switch {
	case p.Recording != nil:
		return nil
	case of.Database != "":
		return []string{"name", of.Database}
	}
	return []string{"service", of.Service, "pool", of.Pool}
}

// pin has the browser sent on to an address that names the subject, if the range is fixed and the query does not.
func (p *Page) pin(of report.Subject) {
	if named := p.here(p.naming(of)...); p.inPast() && named != p.here() {
		p.Unpinned = Elsewhere(named)
	}
}

func millis(t time.Time) string { return strconv.FormatInt(t.UnixMilli(), 10) }
