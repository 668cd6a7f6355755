package view

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/verdict"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

const (
	// nowSpan is how much of the past a "now" figure stands for, so that it can be read.
	nowSpan = time.Second
	// pageSize keeps a page of a large fleet small enough to send twice a second.
	pageSize = 50
	// How busy a pool is goes by busySpan, and changes once in busyStep, so that a page does not jump from one pool to another.
	busySpan, busyStep = 30 * time.Second, 10 * time.Second
)

// pool is a service's pool with what the report concludes about it.
type pool struct {
	report.PoolWindow
	verdict report.Verdict
	// findings has the active ones first.
	findings []report.Finding
	alerts   []report.Alert
	// slowed is set if a route's hold doubled with the version that it runs.
	slowed bool
}

// recordedPool is the only pool of a recording's report.
func recordedPool(rep *report.Report) *pool {
	return &pool{PoolWindow: rep.Pools[0], findings: rep.Findings, verdict: verdict.Of(rep).Pools[rep.Pools[0].PoolKey]}
}

// rankPools orders pools worst first. Equals keep their order by name, so that rows do not jump.
func rankPools(rep *report.Report, history History) ([]*pool, map[frame.PoolKey]*pool) {
	pools, byKey := make([]*pool, len(rep.Pools)), make(map[frame.PoolKey]*pool, len(rep.Pools))
	findings, alerts := report.ByPool(rep.Findings), report.ByPool(rep.Alerts)
	for i, w := range rep.Pools {
		if history != nil {
			w.Deploys = report.JoinDeploys(history.EarlierDeploys(w.PoolKey, rep.Now), w.Deploys)
		}
		_, slowed := w.Slowed()
		pools[i] = &pool{w, rep.Verdicts.Pools[w.PoolKey], findings[w.PoolKey], alerts[w.PoolKey], slowed}
		byKey[w.PoolKey] = pools[i]
	}
	slices.SortStableFunc(pools, func(a, b *pool) int { return b.urgency() - a.urgency() })
	return pools, byKey
}

// urgency goes by the verdict, then by a finding that the charts still show, then by a slowed route.
func (p *pool) urgency() int {
	urgency := 4 * verdict.Urgency(p.verdict)
	if len(p.findings) > 0 && p.Now.Sub(p.findings[0].Until.Or(p.Now)) < defaultSpan {
		urgency += 2
	}
	if p.slowed {
		urgency++
	}
	return urgency
}

// byImportance orders the pools worst first, and the busiest first among equals.
func (p *Page) byImportance() []*pool {
	if p.ranked != nil {
		return p.ranked
	}
	type weighed struct {
		*pool
		urgency int
		demand  float64
	}
	all := make([]weighed, len(p.pools))
	for i, q := range p.pools {
		all[i] = weighed{q, q.urgency(), q.demand()}
	}
	slices.SortStableFunc(all, func(a, b weighed) int { return cmp.Or(b.urgency-a.urgency, cmp.Compare(b.demand, a.demand)) })
	for _, q := range all {
		p.ranked = append(p.ranked, q.pool)
	}
	return p.ranked
}

// demand adds the callers that arrive in a second to the connections held, so that it also ranks a source that gives only one of the two.
func (p *pool) demand() (demand float64) {
	end := p.Now.Add(-p.Step()).Truncate(busyStep)
	for i := range p.Instances {
		frames := frame.Between(p.Instances[i].Frames, end.Add(-max(busySpan, p.Step())), end)
		if len(frames) == 0 {
			frames = p.Instances[i].Frames
		}
		for j := range frames {
			f := &frames[j]
			demand += (f.Rate(f.Attempts) + float64(f.Active.Mean)) / float64(len(frames))
		}
	}
	return demand
}

func (p *pool) hurts() bool {
	return p.verdict.Word == report.VerdictStrained || p.verdict.Word == report.VerdictExhausted
}

func (p *pool) activeFinding() (report.Finding, bool) {
	if p == nil || len(p.findings) == 0 || !p.findings[0].Active() {
		return report.Finding{}, false
	}
	return p.findings[0], true
}

// namesPool reports whether the query has any part of a pool's name.
func (p *Page) namesPool() bool { return p.Key() != frame.PoolKey{} }

// focus returns the pool that the query names, or the one that matters most if it names none. It is nil if there is no such pool.
func (p *Page) focus() *pool {
	key := p.Key()
	if named := p.pool(key); named != nil {
		return named
	}
	for _, q := range p.byImportance() {
		if cmp.Or(key.Service, q.Service) == q.Service && cmp.Or(key.Pool, q.Pool) == q.Pool {
			return q
		}
	}
	return nil
}

func (p *Page) pool(key frame.PoolKey) *pool { return p.byKey[key] }

// only narrows the pool to one instance, or returns nil if it has none of that name.
func (p *pool) only(instance string) *pool {
	if p == nil || instance == "" {
		return p
	}
	one := &pool{PoolWindow: p.Only(instance), slowed: p.slowed}
	if len(one.Instances) == 0 {
		return nil
	}
	one.findings = where(p.findings, func(f report.Finding) bool { return len(f.Instances) == 0 || slices.Contains(f.Instances, instance) })
	one.verdict = verdict.OfPool(one.PoolWindow, one.findings, p.alerts, p.Now)
	return one
}

func (p *pool) reporting() string {
	return fmt.Sprintf("%d of %d reporting", len(p.Fresh()), len(p.Instances))
}

// labels lists the source's labels; one that differs between instances shows how many values it has.
func (p *pool) labels() []string {
	var names []string
	values := map[string][]string{}
	for _, in := range p.Instances {
		for _, label := range in.Labels {
			names = appendNew(names, label.Name)
			values[label.Name] = appendNew(values[label.Name], label.Value)
		}
	}
	for i, name := range names {
		names[i] = name + "=" + values[name][0]
		if len(values[name]) > 1 {
			names[i] = fmt.Sprintf("%s ×%d", name, len(values[name]))
		}
	}
	return names
}

// matches reports whether each word is in the pool's names, labels, verdict or cause.
func (p *pool) matches(phrase []string) bool {
	if len(phrase) == 0 {
		return true
	}
	finding, _ := p.activeFinding()
	text := []string{p.String(), p.Service + "/" + p.Pool, string(p.Driver()), string(p.verdict.Word), string(finding.Cause)}
	for _, in := range p.Instances {
		text = append(text, in.Instance)
		for _, label := range in.Labels {
			text = append(text, label.Name+"="+label.Value)
		}
	}
	all := strings.ToLower(strings.Join(text, " "))
	return !slices.ContainsFunc(phrase, func(word string) bool { return !strings.Contains(all, word) })
}

// listing is one page of a long list.
type listing[T any] struct {
	items             []T
	total, page, last int
}

func paginate[T any](all []T, query url.Values) listing[T] {
	l := listing[T]{total: len(all), last: max(1, (len(all)+pageSize-1)/pageSize)}
	l.page, _ = strconv.Atoi(query.Get("page"))
	l.page = min(max(l.page, 1), l.last)
	l.items = first(all[(l.page-1)*pageSize:], pageSize)
	return l
}

// listPools keeps a service's pools together, and puts the service with the worst pool first.
func (p *Page) listPools() listing[*pool] {
	phrase := strings.Fields(strings.ToLower(p.Query.Get("q")))
	pools := where(p.pools, func(q *pool) bool { return q.matches(phrase) })
	place := map[string]int{}
	for i, q := range slices.Backward(pools) {
		place[q.Service] = i
	}
	slices.SortStableFunc(pools, func(a, b *pool) int { return cmp.Compare(place[a.Service], place[b.Service]) })
	return paginate(pools, p.Query)
}

// verdictCounts counts the pools with each verdict, worst first: "2 exhausted, 498 ok".
func (p *Page) verdictCounts() string {
	var found []report.VerdictWord
	counts := map[report.VerdictWord]int{}
	for _, q := range p.pools {
		found = appendNew(found, q.verdict.Word)
		counts[q.verdict.Word]++
	}
	parts := make([]string, len(found))
	for i, word := range found {
		parts[i] = words.Number(counts[word]) + " " + string(word)
	}
	return strings.Join(parts, ", ")
}
