// Package view renders the dashboard's pages. Each is a function of one Page.
package view

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"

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
}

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

	span  span
	pools []*pool
}

// NewPage fails if the query's range makes no sense.
func NewPage(site *Site, path string, query url.Values, rep *report.Report) (*Page, error) {
	p := &Page{Site: site, Path: path, Query: query, Report: rep, Recording: site.Replay}
	if rep != nil {
		p.pools = rankPools(rep)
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

// PoolKey returns the pool that a query or a form names.
func PoolKey(values url.Values) frame.PoolKey {
	return frame.PoolKey{Service: values.Get("service"), Pool: values.Get("pool")}
}

// tab is one entry of the navigation.
type tab struct {
	name, path string
	// also is the start of other paths that belong to it.
	also   string
	badge  int
	hidden bool
}

func (p *Page) tabs() []tab {
	rep := cmp.Or(p.Report, &report.Report{})
	tabs := []tab{
		{name: "Overview", path: "/"},
		{name: "Pools", path: "/pools", also: "/pool"},
		{name: "Sale", path: "/sale", hidden: len(rep.Sales) == 0},
		{name: "Database", path: "/database"},
		{name: "Advice", path: "/advice"},
		{name: "Alerts", path: "/alerts", badge: len(firing(rep))},
		{name: "Incidents", path: "/incidents", also: "/incidents/", hidden: p.History == nil},
		{name: "Targets", path: "/targets", badge: downTargets(rep), hidden: p.Replay != nil},
		{name: "Drills", path: "/drills", hidden: !p.Drills},
	}
	return where(tabs, func(t tab) bool { return !t.hidden })
}

func (t tab) holds(path string) bool {
	return path == t.path || t.also != "" && strings.HasPrefix(path, t.also)
}
