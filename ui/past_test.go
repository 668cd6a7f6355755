package ui_test

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

func TestAZoomNamesItsPoolAndIsLabelledAsPast(t *testing.T) {
	s := newSite(t, nil)
	s.publishAndRecord(t, spiked.Report(brief(spike.To)))
	s.publishAndRecord(t, afterSpike(15*time.Second))
	b := openTab(t, s.url("/"))
	b.visit(s.url("/"))
	b.awaitText(".verdict", "at least 99% of callers wait less")
	b.drag("#connections .plot", 0.3, 0.6)
	b.awaitText(".verdict .word", "past")
	b.expect("zoomed on the spike", map[string]string{".verdict h1": "waited too long or failed", ".figures": "400 of 400", "#findings": "lock contention"})
	if got := b.eval(`[location.search.includes("pool=orders&service=shop"), document.querySelector(".verdict").className]`); got != "true,verdict tone-exhausted" {
		t.Errorf("whether the address names the pool, and the banner's colour: %s", got)
	}

	worse := afterSpike(16 * time.Second)
	worse.Pools, worse.Warnings = append(worse.Pools, sheddingPool("tickets/seats")), []string{"another pool is worse now"}
	s.publish(worse)
	b.awaitText("main", worse.Warnings[0])
	b.expect("once another pool is worse", map[string]string{".verdict h1": "shop / orders"})
}

var (
	anyFigure = regexp.MustCompile(`class="value">[^<]*|<td class="number[^>]*>(<b>)?[^<]*|data-key="[^"]*" title="[^"]*">[^<]*<b data-peak="[^"]*`)
	// History rounds a profile's means to whole samples, so those of its small rows may differ in their last digit.
	smallRows = regexp.MustCompile(`(?s)(<div class="rows".*?</tbody>).*?</table>|data-key="(running|network|idle in transaction)"`)
)

// shownFigures returns a page's figures, its legends' peaks and its tables' cells.
func shownFigures(page string) []string {
	return anyFigure.FindAllString(smallRows.ReplaceAllString(page, "$1"), -1)
}

func TestAFixedRangeShowsTheSameFiguresOnceItHasLeftMemory(t *testing.T) {
	s := newSite(t, nil)
	s.publishAndRecord(t, spiked.Report(brief(spike.To)))
	s.publishAndRecord(t, afterSpike(15*time.Second))
	inMemory := spiked.Report(upTo(spike.To.Add(15 * time.Second)))
	inMemory.Findings = afterSpike(15 * time.Second).Findings
	s.publish(inMemory)
	around := rangeQuery(report.Range{From: spike.From.Add(-3300 * time.Millisecond), To: spike.To.Add(1700 * time.Millisecond)})
	first := map[string][]string{}
	for _, path := range []string{"/?service=shop&pool=orders&", ordersPage + "&", ordersPage + "&instance=shop-2&", "/database?name=db:5432/shop&"} {
		_, page := s.get(t, path+around)
		first[path] = shownFigures(page)
	}
	if !slices.ContainsFunc(first[ordersPage+"&"], func(f string) bool { return strings.Contains(f, `data-key="closed: lifetime`) }) {
		t.Fatalf("the pool's page has no rate of closes: %q", first)
	}
	s.publishAndRecord(t, afterSpike(time.Hour))
	for path, want := range first {
		_, page := s.get(t, path+around)
		if got := shownFigures(page); !slices.Equal(got, want) || len(got) < 5 {
			t.Errorf("%s went from\n%q\nto\n%q", path, want, got)
		}
	}
	if _, page := s.get(t, ordersPage+"&"+around); !strings.Contains(page, "closed: lifetime, after 60 s and 900 uses") {
		t.Error("the lifelines have lost the connections that closed")
	}
}

func TestAFixedRangeWithNoSubjectIsSentOnToOneThatNamesIt(t *testing.T) {
	s := newSite(t, shop.Report(brief(moment)))
	for path, want := range map[string]string{"/": "pool=orders&service=shop", "/database": "name=db%3A5432%2Fshop", "/sale": "service=shop"} {
		next := s.redirect(path + "?" + rangeQuery(spike))
		if status, page := s.get(t, next); !strings.Contains(next, want) || status != http.StatusOK || !strings.Contains(page, ">past<") {
			t.Errorf("%s leads to %q, which gives %d", path, next, status)
		}
	}
}

func TestAnUnknownNameSaysSo(t *testing.T) {
	s := newSite(t, shop.Report(brief(moment)))
	for path, want := range map[string]string{
		"/?service=shop&pool=ordres": "No pool", "/?service=bank": "No pool", "/pool?service=shop&pool=ordres": "No pool", "/pool": "No pool",
		ordersPage + "&instance=shop-9": "No pool", "/pool?service=bank&pool=main&" + rangeQuery(spike): "No pool",
		"/advice?service=bank&pool=main": "No pool", "/database?name=other:5432/shop": "No database", "/sale?service=bank": "No sale",
	} {
		if status, page := s.get(t, path); status != http.StatusNotFound || !strings.Contains(page, want+" of that name") || strings.Contains(page, `class="figures"`) {
			t.Errorf("%s gives %d, and does not say only that the name is unknown", path, status)
		}
	}
}

func TestFiguresOfOnePageAgree(t *testing.T) {
	rep := shop.Report(brief(moment))
	for i, f := range rep.Pools[0].Instances[0].Frames {
		// The server is killed in each frame, and few of the queue's waits have ended.
		f.Total.Last, f.Acquired, f.Timeouts, f.Wait = 0, 1, 0, frame.Sketch{Count: 1}
		rep.Pools[0].Instances[0].Frames[i] = f
	}
	rep.Pools[0].Assess()
	s := newSite(t, rep)
	if _, page := s.get(t, "/"); !strings.Contains(page, `200 of 200</dd><dd class="note">200 open`) {
		t.Error("more connections are active than open")
	}
	rep.Pools[0].Instances[0].Facts &^= frame.FactWaiterAges
	if _, page := s.get(t, "/"); !strings.Contains(page, "a queue has stood for") {
		t.Error("a queue's age is given as one caller's wait")
	}
	_, page := s.get(t, s.record(t))
	waiters := regexp.MustCompile(`>waiters</span></dt><dd class="value">([^<]*)`).FindStringSubmatch(page)[1]
	if !strings.Contains(page, "of "+waiters+" callers") {
		t.Errorf("the incident has %s waiters, and fewer callers", waiters)
	}
}

func TestAFindingThatOutlastsItsHarmIsNotToldAsThePresent(t *testing.T) {
	rep := spiked.Report(brief(spike.To.Add(2 * time.Second)))
	rep.Findings = spiked.Report(brief(spike.To)).Findings
	s := newSite(t, rep)
	for _, path := range []string{"/", "/wall", "/finding?" + rep.Findings[0].Query()} {
		if _, page := s.get(t, path); !strings.Contains(page, "served in time again. A moment ago: 187 of 200") {
			t.Errorf("%s does not say that the harm has ended", path)
		}
	}
}

func TestAControlsFormKeepsWhatWasTyped(t *testing.T) {
	s := newSite(t, shop.Report(brief(moment)))
	_, page := s.get(t, "/advice?service=shop&pool=orders&kind=permits&gate=checkout&value=77&for=soon")
	if !strings.Contains(page, `required value="77"`) || !strings.Contains(page, `required value="soon"`) || !strings.Contains(page, `required value="1h"`) {
		t.Error("the form with the mistake lost its values, or the other one took them")
	}
}

func TestSearchFindsWhatThePageShows(t *testing.T) {
	s := newSite(t, reportOf(sheddingPool("tickets/seats"), calmPool("mail/outbox", 1)))
	for _, phrase := range []string{"tickets+/+seats", "tickets/seats", "SHEDDING"} {
		if _, page := s.get(t, "/pools?q="+phrase); !strings.Contains(page, `<tr data-key="tickets / seats"`) || strings.Contains(page, "outbox") {
			t.Errorf("%s does not find the one pool", phrase)
		}
	}
}

func TestAnIncidentDoesNotGiveAQueuesAgeAsItsLongestWait(t *testing.T) {
	for _, knowsAges := range []bool{true, false} {
		rep := shop.Report(brief(moment))
		in := &rep.Pools[0].Instances[0]
		for i := range in.Frames {
			in.Frames[i].Waiting.Max = 47 * time.Second
		}
		want := []string{`47 s</dd><dd class="note">for a connection`, "the longest wait was 47 s", `"longest_wait":47`}
		if !knowsAges {
			in.Facts &^= frame.FactWaiterAges
			want = []string{`class="note">a queue stood for 47 s`, "gave up; a queue stood for 47 s", `"longest_wait":null`}
		}
		s := newSite(t, rep)
		incident := s.record(t)
		for i, path := range []string{incident, "/api/v1" + incident + "/summary", "/api/v1/incidents"} {
			if _, page := s.get(t, path); !strings.Contains(strings.ReplaceAll(page, `": `, `":`), want[i]) {
				t.Errorf("%s lacks %q", path, want[i])
			}
		}
	}
}

// Each instance has its longest queue at another moment, so their own peaks add up to more than they ever had together.
func TestThePeakOfWaitersIsTheSameInEveryFigureAndChart(t *testing.T) {
	rep := spiked.Report(upTo(spike.To))
	for i, in := range rep.Pools[0].Instances {
		for j := range in.Frames {
			if f := &in.Frames[j]; f.Waiters.Max > 0 {
				f.Waiters = frame.Steady(int32(100 + (i+j)%2))
			}
		}
	}
	s := newSite(t, rep)
	incident := s.record(t)
	peaks := regexp.MustCompile(`>wait(?:ers|ing)</span></dt><dd class="value">([^<]*)|data-key="waiters"[^>]*>[^<]*<b data-peak="([^"]*)`)
	check := func(path string) {
		_, page := s.get(t, path)
		var got []string
		for _, match := range peaks.FindAllStringSubmatch(page, -1) {
			got = append(got, match[1]+match[2])
		}
		if !slices.Equal(got, []string{"201", "201"}) {
			t.Errorf("%s has the figure and the chart's peak %q", path, got)
		}
	}
	past := ordersPage + "&" + rangeQuery(spike)
	for _, path := range []string{"/", ordersPage + "&range=15m", past, "/finding?" + rep.Findings[0].Query(), incident} {
		check(path)
	}
	s.publishAndRecord(t, afterSpike(time.Hour))
	check(past)
	check(incident)
}

func TestNoRateAboveTheChartsExceedsTheirPeak(t *testing.T) {
	// The rush began half a second ago, so no whole second has any of it. One instance's frames are ahead.
	rep := spiked.Report(brief(spike.From.Add(750 * time.Millisecond)))
	pool, sale := &rep.Pools[0], &rep.Sales[0]
	sale.Instances = append(sale.Instances, sale.Instances[0])
	pool.Instances[1].Frames = pool.Instances[1].Frames[:len(pool.Instances[1].Frames)-1]
	sale.Instances[1].Frames = sale.Instances[1].Frames[:len(sale.Instances[1].Frames)-1]
	for i := range sale.Instances[0].Frames {
		f := &sale.Instances[0].Frames[i]
		f.Orders = f.Answers[frame.AnswerBusy]
	}
	s := newSite(t, rep)
	for path, name := range map[string]string{ordersPage: "timeouts", "/sale": "orders"} {
		_, page := s.get(t, path)
		figure := regexp.MustCompile(`>` + name + `</span></dt><dd class="value">([^<]*)`).FindStringSubmatch(page)[1]
		peak := regexp.MustCompile(`data-key="` + name + `"[^>]*>[^<]*<b data-peak="([^"]*)`).FindStringSubmatch(page)[1]
		if figure != peak || figure == "0/s" {
			t.Errorf("%s: %s are at %s, and their peak is %s", path, name, figure, peak)
		}
	}
}

func TestLifelinesSayWhenTheyLackConnections(t *testing.T) {
	// The fixture has no event for those that the rush closes.
	for _, now := range []time.Time{rush.From, moment} {
		_, page := newSite(t, shop.Report(brief(now))).get(t, ordersPage)
		if says := strings.Contains(page, "only the latest"); says != rush.Holds(now) {
			t.Errorf("at %s it says so: %t", now, says)
		}
	}
}

func TestWhatIfIsAboutThePoolThatThePageShows(t *testing.T) {
	if _, page := newSite(t, shop.Report(brief(moment))).get(t, "/advice?load=2"); !strings.Contains(page, "2.4 times this peak") {
		t.Error("an address that names no pool gets no forecast")
	}
}

func TestARangeThatEndsInAStallCountsThoseStillWaitingAsHarmed(t *testing.T) {
	rep := shop.Report(brief(moment))
	for i := range rep.Pools[0].Instances[0].Frames {
		f := &rep.Pools[0].Instances[0].Frames[i]
		var waits frame.Histogram
		waits.AddN(time.Second, 300)
		f.Acquired, f.Timeouts, f.Wait, f.Waiters, f.Waiting = 0, 0, frame.Sketch{}, frame.Steady(300), waits.Sketch()
	}
	if _, page := newSite(t, rep).get(t, ordersPage+"&"+rangeQuery(spike)); !strings.Contains(page, "300 of 300 callers waited too long") {
		t.Error("it does not")
	}
}
