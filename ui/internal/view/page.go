// Package view renders the dashboard's pages. Each is a function of one Page.
package view

import (
	"cmp"
	"context"
	"io/fs"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// Site is what stays the same for all of a dashboard's pages.
type Site struct {
	Prefix string
	// These say what the dashboard offers.
	Controls, WhatIf, Drills bool
	// ReadOnly leaves out the forms that would change history.
	ReadOnly bool
	// Grafana names the files that can be downloaded.
	Grafana []string
	// History is nil where only the report's own frames can be shown.
	History History
	// Replay is set when the dashboard shows one recording, and not the present.
	Replay *report.Recording
}

// History is the past beyond what a report holds.
type History interface {
	// Timeline returns a subject's frames within a range, none finer than its step.
	Timeline(context.Context, report.Subject, report.Range) (report.Timeline, error)
	// Incidents returns the incidents and recordings, latest first, without waiting for a disk.
	Incidents() []report.Incident
	// Recording returns all that is kept of one of those.
	Recording(ctx context.Context, id string) (*report.Recording, error)
	// Findings returns those of a pool that overlap a range, latest first.
	Findings(context.Context, frame.PoolKey, report.Range) ([]report.KeptFinding, error)
	// EarlierDeploys returns a pool's recent ones from before the dashboard started, without waiting for a disk.
	EarlierDeploys(pool frame.PoolKey, now time.Time) []report.Deploy
	// Instances returns the timelines of up to most of those that served a pool during a range, and how many did.
	Instances(ctx context.Context, pool frame.PoolKey, r report.Range, most int) (map[string]report.Timeline, int, error)
	// Closes returns those of the connections that were open during a range.
	Closes(context.Context, report.Subject, report.Range) ([]frame.Event, error)
}

// Missing is the error for a request that names what is not there.
type Missing string

func (m Missing) Error() string { return string(m) }
func (Missing) Unwrap() error   { return fs.ErrNotExist }

// Elsewhere is the error for a request whose page has another address.
type Elsewhere string

func (e Elsewhere) Error() string { return "this page is at " + string(e) }

// Page is one page at one moment.
type Page struct {
	*Site
	// Path has no prefix.
	Path  string
	Query url.Values
	// Report is nil until the dashboard has made its first.
	Report *report.Report
	// Recording, if set, is what the charts are drawn from.
	Recording *report.Recording
	// Static is set for a page that is not kept live.
	Static bool

	// Rendering sets NotFound if the query names nothing, and Unpinned if it has a fixed range but leaves its subject to chance.
	NotFound bool
	Unpinned Elsewhere

	span span
	// anchor is the range of a page that is about one time, until its reader zooms.
	anchor report.Range
	// pools are worst first.
	pools []*pool
	byKey map[frame.PoolKey]*pool
	// ranked is pools once byImportance has ordered them.
	ranked []*pool
}

// NewPage fails if the query's range makes no sense.
func NewPage(site *Site, path string, query url.Values, rep *report.Report) (*Page, error) {
	p := &Page{Site: site, Path: path, Query: query, Report: rep, Recording: site.Replay}
	if rep != nil {
		p.pools, p.byKey = rankPools(rep, site.History)
	}
	var err error
	p.span, err = parseSpan(query)
	return p, err
}

// link returns the address of a page, with its query as pairs of name and value.
func (p *Page) link(path string, pairs ...string) string {
	return p.address(path, url.Values{}, pairs)
}

// linkInRange is link, keeping the range and the split that the reader chose.
func (p *Page) linkInRange(path string, pairs ...string) string {
	return p.link(path, append(pairs, "range", p.Query.Get("range"), "from", p.Query.Get("from"), "to", p.Query.Get("to"), "by", p.Query.Get("by"))...)
}

// here returns this page's address with parts of its query changed; an empty value removes one.
func (p *Page) here(pairs ...string) string { return p.address(p.Path, maps.Clone(p.Query), pairs) }

func (p *Page) address(path string, query url.Values, pairs []string) string {
	for pair := range slices.Chunk(pairs, 2) {
		query.Del(pair[0])
		if pair[1] != "" {
			query.Set(pair[0], pair[1])
		}
	}
	return (&url.URL{Path: p.Prefix + path, RawQuery: query.Encode()}).String()
}

func (p *Page) poolLink(path string, key frame.PoolKey, pairs ...string) string {
	return p.linkInRange(path, append(pairs, "service", key.Service, "pool", key.Pool)...)
}

func (p *Page) causeLink(cause report.Cause) string {
	return p.link("/runbooks/causes") + "#" + string(cause)
}

// Key returns the pool that the query names.
func (p *Page) Key() frame.PoolKey { return PoolKey(p.Query) }

// Shown returns the pool that a page of one pool shows, which the query may leave open.
func (p *Page) Shown() frame.PoolKey {
	if q := p.focus(); q != nil {
		return q.PoolKey
	}
	return p.Key()
}

// PoolKey returns the pool that a query or a form names.
func PoolKey(values url.Values) frame.PoolKey {
	return frame.PoolKey{Service: values.Get("service"), Pool: values.Get("pool")}
}

// tab is one entry of the navigation.
type tab struct {
	name, path string
	// also has the starts of other paths that belong to it.
	also   []string
	badge  int
	hidden bool
}

func (p *Page) tabs() []tab {
	rep := cmp.Or(p.Report, &report.Report{})
	tabs := []tab{
		{name: "Overview", path: "/"},
		{name: "Pools", path: "/pools", also: []string{"/pool", "/finding"}},
		{name: "Sale", path: "/sale", hidden: len(rep.Sales) == 0},
		{name: "Database", path: "/database"},
		{name: "Advice", path: "/advice"},
		{name: "Alerts", path: "/alerts", badge: countOf(rep.Alerts, firing)},
		{name: "Incidents", path: "/incidents", also: []string{"/incidents/", "/compare"}, hidden: p.History == nil},
		{name: "Targets", path: "/targets", badge: downTargets(rep), hidden: p.Replay != nil},
		{name: "Wall", path: "/wall", also: []string{"/wall/"}, hidden: p.Replay != nil},
		{name: "Drills", path: "/drills", hidden: !p.Drills},
	}
	return where(tabs, func(t tab) bool { return !t.hidden })
}

func (t tab) holds(path string) bool {
	return path == t.path || slices.ContainsFunc(t.also, func(start string) bool { return strings.HasPrefix(path, start) })
}
