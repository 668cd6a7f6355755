package ui_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/report/reporttest"
	"github.com/poolwatch/poolwatch/ui"
)

func (s *site) redirect(path string) string {
	answer := httptest.NewRecorder()
	s.handler.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, prefix+path, nil))
	return strings.TrimPrefix(answer.Header().Get("Location"), prefix)
}

func TestWhyLeadsToAPageThatOutlastsTheIncidentAndARestart(t *testing.T) {
	dir := t.TempDir()
	s := newSite(t, spiked.Report(brief(spike.To)))
	s.restart(t, dir)
	s.record(t)
	b := openTab(t, s.url("/"))
	b.visit(s.url("/"))
	b.click(".verdict .aside a")
	b.awaitText("#evidence", "187 sessions wait on Lock:tuple")
	address := b.eval("location")
	proof := map[string]string{
		".verdict h1": "187 of 200 connections wait on one row's lock", "#evidence": "UPDATE orders SET stock", "#cure": "lower permits to 12",
		"#blockers": "4001", "#blockers .subject": "shop / orders", "#advice": "12 permits", "#runbook": "lock",
		topRow: reporttest.RushRoute, topRow + " b": fmt.Sprint(2 * reporttest.RushLocked), "#profile h3": "mean of 10 s",
	}
	b.expect("while it goes on", proof)
	figures := b.text(".figures")

	s.publishAndRecord(t, afterSpike(15*time.Second))
	b.awaitText(".verdict", "lasted 10 s")
	b.expect("once it has ended", proof)

	run(b, chromedp.Navigate("about:blank"))
	s.restart(t, dir)
	for _, ago := range []time.Duration{3 * time.Hour, 72 * time.Hour} {
		// The second write expires what is too old, which after a day is the seconds.
		s.publishAndRecord(t, afterSpike(ago))
		s.publishAndRecord(t, afterSpike(ago+2*time.Minute))
		b.visit(address)
		b.expect(ago.String()+" later", proof)
		if later := b.text(".figures"); later != figures {
			t.Errorf("%s later, the figures went from\n%s\nto\n%s", ago, figures, later)
		}
	}
}

func TestEveryLinkToAFindingFindsIt(t *testing.T) {
	s := newSite(t, nil)
	vague := spiked.Report(brief(spike.From.Add(4 * time.Second)))
	vague.Findings[0].Cause, vague.Findings[0].Since = report.CauseUnexplained, spike.From.Add(time.Second)
	late := spiked.Report(brief(spike.From.Add(9 * time.Second)))
	late.Findings[0].Since = spike.From.Add(8 * time.Second)
	named := spiked.Report(brief(spike.To))
	for _, rep := range []*report.Report{vague, late, named, afterSpike(15 * time.Second), afterSpike(2 * time.Hour)} {
		s.publishAndRecord(t, rep)
	}
	own := "/finding?" + named.Findings[0].Query()
	for path, want := range map[string]string{
		own: "lasted 10 s",
		// An alert was sent before the finding was seen to have begun earlier, or before it had a cause.
		"/finding?" + late.Findings[0].Query():  "lasted 10 s",
		"/finding?" + vague.Findings[0].Query(): `The cause was then found: <a href="` + prefix + own,
	} {
		if status, page := s.get(t, path); status != http.StatusOK || !strings.Contains(page, want) {
			t.Errorf("%s gave %d without %q", path, status, want)
		}
	}
	if _, page := s.get(t, own); strings.Contains(page, "At the same time") {
		t.Error("a page that names the cause also calls it unexplained")
	}
	fromRule := func(at time.Time) string {
		return s.redirect(fmt.Sprint("/finding?service=shop&pool=orders&at=", at.Unix()))
	}
	if got := fromRule(spike.To.Add(5 * time.Minute)); got != own {
		t.Errorf("a rule's link leads to %s", got)
	}
	if got := fromRule(spike.To.Add(time.Hour)); !strings.HasPrefix(got, "/pool?from=") {
		t.Errorf("a rule's link with no finding leads to %s", got)
	}
	leak := report.Finding{PoolKey: orders, Cause: diagnose.Leak, Since: spike.From}
	if status, page := s.get(t, "/finding?"+leak.Query()); status != http.StatusNotFound || !strings.Contains(page, `has no finding "leak"`) {
		t.Errorf("a finding that never was gives %d", status)
	}
}

func TestAFindingThatOnlyItsIncidentHasKeptStillHasItsPage(t *testing.T) {
	rep := spiked.Report(brief(spike.To))
	s := newSite(t, rep)
	s.record(t)
	s.publish(afterSpike(2 * time.Hour))
	s.handler = http.StripPrefix(prefix, ui.New(ui.Options{Reports: s, History: withoutFindings{s.history}}))
	if _, page := s.get(t, "/finding?"+rep.Findings[0].Query()); !strings.Contains(page, "187 sessions wait on Lock:tuple") || !strings.Contains(page, ">4001<") {
		t.Error("the page lacks the evidence or the blocker")
	}
}

// withoutFindings is a history from before findings had a table.
type withoutFindings struct{ ui.History }

func (withoutFindings) Findings(context.Context, frame.PoolKey, report.Range) ([]report.KeptFinding, error) {
	return nil, nil
}

func TestAFindingWhoseCauseHasFadedIsToldAsItIsAndKeptAsItWas(t *testing.T) {
	s := newSite(t, nil)
	// The queue that the lock leaves behind harms more callers than the lock did.
	locked, queued := spiked.Report(brief(spike.From.Add(5*time.Second))), spiked.Report(brief(spike.To))
	for _, in := range queued.Pools[0].Instances {
		in.Frames[len(in.Frames)-1].Harm.Late += 100_000
	}
	queued.Findings[0].Faded, queued.Findings[0].Summary = true, "its cause was last seen 5 s ago"
	queued.Databases[0].Blockers, queued.Databases[0].Samples = nil, nil
	path := "/finding?" + locked.Findings[0].Query()
	s.publishAndRecord(t, locked)
	s.publishAndRecord(t, queued)
	if _, page := s.get(t, path); !strings.Contains(page, "last seen 5 s ago") || !strings.Contains(page, "no blocker is seen now") {
		t.Error("the old words or the old blocker are given as the present's")
	}
	s.publishAndRecord(t, afterSpike(15*time.Second))
	for _, path := range []string{path, "/incidents/" + s.history.Incidents()[0].ID} {
		if _, page := s.get(t, path); strings.Contains(page, "last seen") || !strings.Contains(page, "187 of 200 connections wait") {
			t.Errorf("afterwards, %s lacks the words that showed the cause", path)
		}
	}
}

func TestAFindingLastedAsLongOnEveryPage(t *testing.T) {
	rep := afterSpike(15 * time.Second)
	rep.Findings[0].Until = frame.Known(spike.To.Add(250 * time.Millisecond))
	s := newSite(t, rep)
	for _, path := range []string{ordersPage, "/finding?" + rep.Findings[0].Query()} {
		if _, page := s.get(t, path); !strings.Contains(page, "lasted 11 s") {
			t.Errorf("%s gives another length", path)
		}
	}
}

func TestALongStatementIsSpeltOutOnceOnAFindingsPage(t *testing.T) {
	rep := shop.Report(brief(moment))
	long, f := "UPDATE stock SET"+strings.Repeat(" n = n - $1,", 30), &rep.Findings[0]
	f.Blame, f.Evidence, rep.Databases[0].Blockers[0].Statement = long, []string{"They wait in: " + long}, long
	rep.Databases[0].Samples[len(rep.Databases[0].Samples)-1].Sessions[0].Statement = long
	_, page := newSite(t, rep).get(t, "/finding?"+f.Query())
	if strings.Contains(page, "Look at:") || !strings.Contains(page, "</summary> <code>"+long) {
		t.Error("it is repeated, or the blocker's cannot be opened")
	}
}
