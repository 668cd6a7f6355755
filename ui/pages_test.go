package ui_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/ui"
)

var allPages = []string{"/", "/pools", ordersPage, "/sale", "/database", "/advice", "/alerts", "/targets", "/incidents", "/drills"}

func post(path string, form url.Values) *http.Request {
	request := httptest.NewRequest(http.MethodPost, prefix+path, strings.NewReader(form.Encode()))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return request
}

func warm(value, length string) url.Values {
	return url.Values{"service": {"shop"}, "pool": {"orders"}, "kind": {"warm"}, "value": {value}, "for": {length}}
}

func TestEveryTermHasAMeaningAndEveryLinkLeadsSomewhere(t *testing.T) {
	s, paths := eventNight(t, spikedNow)
	unexplained := regexp.MustCompile(`title="">[^<]*`)
	links := regexp.MustCompile(`(?:href|src)="([^"#]*)#?([^"]*)"`)
	followed := map[string]bool{}
	for _, path := range append(paths, "/?by=route") {
		_, page := s.get(t, path)
		if terms := unexplained.FindAllString(page, -1); terms != nil {
			t.Errorf("%s does not explain %q", path, terms)
		}
		for _, link := range links.FindAllStringSubmatch(page, -1) {
			if link[1] == "" || followed[link[0]] {
				continue
			}
			followed[link[0]] = true
			status, target := s.send(t, httptest.NewRequest(http.MethodGet, link[1], nil))
			if status != http.StatusOK || link[2] != "" && !strings.Contains(target, `id="`+link[2]+`"`) {
				t.Errorf("%s has a broken link: %s gives %d", path, link[0], status)
			}
		}
	}
}

func TestTheVerdictIsGreenOnlyWhenAllIsKnownToBeWell(t *testing.T) {
	alert := func(name string, labels report.AlertLabels, lingering bool) func(*report.Report) {
		return func(r *report.Report) {
			r.Alerts = []report.Alert{{Name: name, State: report.AlertFiring, Labels: labels, Lingering: lingering}}
		}
	}
	onOrders := report.AlertLabels{Service: "shop", Pool: "orders", Severity: report.SeverityCritical}
	for name, c := range map[string]struct {
		fleet, pool, sale string
		spoil             func(*report.Report)
	}{
		"all is well":              {"ok", "ok", "ok", func(*report.Report) {}},
		"an instance is silent":    {"stale", "stale", "stale", func(r *report.Report) { r.Pools[0].Instances[0].Stale = true }},
		"the source cannot tell":   {"unknown", "unknown", "unknown", func(r *report.Report) { r.Pools[0].Instances[0].Facts = 0 }},
		"another target is down":   {"incomplete", "ok", "ok", func(r *report.Report) { r.Targets = append(r.Targets, report.Target{Down: true}) }},
		"some pools were refused":  {"incomplete", "ok", "ok", func(r *report.Report) { r.Targets[0].Problem = "too many pools" }},
		"an expected pool is gone": {"incomplete", "ok", "ok", func(r *report.Report) { r.Absent = []string{"bank / *"} }},
		"the database is stopped":  {"incomplete", "incomplete", "incomplete", func(r *report.Report) { r.Databases[0].Problem = "connection refused" }},
		"the monitor is blind":     {"incomplete", "incomplete", "incomplete", func(r *report.Report) { r.Databases[0].Restricted = true }},
		"the sale has lost Redis": {"incomplete", "ok", "incomplete", func(r *report.Report) {
			r.Sales[0].Instances[0].Blind = []frame.Blindness{frame.BlindRedis}
		}},
		"a leak": {"at risk", "at risk", "at risk", func(r *report.Report) {
			r.Findings = []report.Finding{{Cause: diagnose.Leak, PoolKey: orders}}
		}},
		"a dead letter":                {"alert", "ok", "alert", alert("SaleDeadLetters", report.AlertLabels{Service: "shop"}, false)},
		"timeouts behind the gate":     {"alert", "alert", "alert", alert("PoolAcquireTimeoutBehindGate", onOrders, false)},
		"an alert outlasts its burst":  {"ok", "ok", "ok", alert("PoolExhausted", onOrders, true)},
		"no pool and a target is down": {"no data", "", "ok", func(r *report.Report) { r.Pools, r.Targets[0].Down = nil, true }},
	} {
		rep := shop.Report(brief(rush.From))
		c.spoil(rep)
		s := newSite(t, rep)
		expect := func(path, pattern string) {
			if _, page := s.get(t, path); !regexp.MustCompile(pattern).MatchString(page) {
				t.Errorf("%s: %s does not match %s", name, path, pattern)
			}
		}
		for _, path := range allPages {
			expect(path, "<title>"+strings.ToUpper(c.fleet)+" · ")
		}
		const banner = `<strong class="state"><span [^>]*>`
		expect("/api/v1/verdict", `^{"verdict":"`+c.fleet+`".*"service":"shop","verdict":"`+c.sale+`"`)
		expect("/sale", banner+c.sale+"<")
		if c.pool != "" {
			expect("/", banner+c.fleet+"<")
			expect(ordersPage, banner+c.pool+"<")
			expect("/pools", `<td class="nowrap"><span class="state [^>]*>`+c.pool+"<")
			expect("/api/v1/pools", `"verdict":"`+c.pool+`"`)
		}
	}
}

func TestTargetsListsADatabaseWithItsProblem(t *testing.T) {
	rep := shop.Report(brief(rush.From))
	rep.Databases[0].Problem = "the password was refused"
	if _, page := newSite(t, rep).get(t, "/targets"); !strings.Contains(page, `<h3>db:5432/shop</h3><p class="bad">the password was refused`) {
		t.Errorf("the page is:\n%s", page)
	}
}

func TestTargetsSpeaksOfPushesForOTLP(t *testing.T) {
	for want, sentTo := range map[string]string{"last push ": "otlp://here", "waiting for a push": "elsewhere"} {
		rep := shop.Report(brief(moment))
		rep.Databases, rep.Targets = nil, []report.Target{{Name: "otlp://here", Kind: report.TargetOTLP, Interval: time.Second, LastSeen: moment}}
		rep.Pools[0].Instances[0].Target = sentTo
		if _, page := newSite(t, rep).get(t, "/targets"); !strings.Contains(page, want) || strings.Contains(page, "read every") || strings.Contains(page, "answered") {
			t.Errorf("want %q alone in:\n%s", want, page)
		}
	}
}

func TestAReadOnlyDashboardOffersAndTakesNoChange(t *testing.T) {
	s := newSite(t, shop.Report(brief(moment)))
	incident := s.record(t)
	s.handler = http.StripPrefix(prefix, ui.New(ui.Options{Reports: s, History: s.history, ReadOnly: true}))
	for _, path := range []string{ordersPage, incident, "/advice"} {
		if _, page := s.get(t, path); strings.Contains(page, `method="post"`) {
			t.Errorf("%s has a form that changes something", path)
		}
	}
	for _, path := range []string{"/recordings", incident + "/evidence", incident + "/delete"} {
		if status, _ := s.send(t, post(path, url.Values{"chosen": {"true"}})); status != http.StatusForbidden {
			t.Errorf("%s gave %d", path, status)
		}
	}
	if s.history.Incidents()[0].Evidence {
		t.Error("the evidence for advice was changed")
	}
}

func TestWhatASourceCannotTellIsUnknownAndNotZero(t *testing.T) {
	rep := shop.Report(brief(rush.From))
	rep.Pools[0].Instances[0].Facts = frame.FactConnections
	_, page := newSite(t, rep).get(t, ordersPage)
	if n := strings.Count(page, `unknown</dd><dd class="note">this source cannot tell`); n != 3 {
		t.Errorf("%d figures are unknown, want waiting, wait and timeouts", n)
	}
	if strings.Contains(page, `data-key="waiters"`) || !strings.Contains(page, "cannot tell when connections are opened") {
		t.Error("a chart draws what the source does not give")
	}
}

func TestALongRangeComesFromHistoryAndKeepsItsPeak(t *testing.T) {
	s := newSite(t, shop.Report(brief(moment)))
	s.record(t)
	s.publish(shop.Report(brief(moment.Add(10 * time.Minute))))
	for query, peak := range map[string]string{"": "80", "&range=15m": "200", "&range=30d": "200", "&from=2026-11-27T19:00:00Z&to=2026-11-27T20:00:00Z": "80"} {
		if _, page := s.get(t, ordersPage+query); !strings.Contains(page, `total <b data-peak="`+peak+`"`) {
			t.Errorf("with %q, the peak of open connections is not %s", query, peak)
		}
	}
}

func TestWrongRequestsGetTheirCause(t *testing.T) {
	s := newSite(t, shop.Report(brief(moment)))
	get := func(path string) *http.Request { return httptest.NewRequest(http.MethodGet, prefix+path, nil) }
	longName := post("/controls", warm("3", "1h"))
	longName.SetBasicAuth(strings.Repeat("n", 300), "")
	for want, request := range map[string]*http.Request{
		"log in with a shorter one": longName,
		"write it as 15m":           get("/?range=soon"),
		"later than from":           get("/?from=2000&to=1000"),
		"is not a time":             get("/?from=yesterday&to=1"),
		"no page at this address":   get("/runbooks/nothing"),
		"no incident or recording":  get("/incidents/gone"),
		"must be a number above 0":  get("/advice?load=NaN"),
		"whole number from 1":       post("/controls", warm("-3", "1h")),
		"a length of up to 24h":     post("/controls", warm("3", "48h")),
		"has no gate named":         post("/controls", url.Values{"service": {"shop"}, "pool": {"orders"}, "kind": {"permits"}}),
		"request body too large":    post("/controls", warm(strings.Repeat("9", 1<<20), "1h")),
		"a recording needs a name":  post("/recordings", url.Values{"from": {"1000"}, "to": {"9000"}}),
		"has no data in that range": post("/recordings", url.Values{"name": {"x"}, "service": {"shop"}, "pool": {"orders"}, "from": {"1000"}, "to": {"9000"}}),
	} {
		if status, page := s.send(t, request); !strings.Contains(page, want) {
			t.Errorf("%s gave %d without %q", request.URL, status, want)
		}
	}
	if controls := s.inForce(); len(controls) > 0 {
		t.Errorf("applied %v", controls)
	}
}

func TestFormsFromAnotherSiteAreRefused(t *testing.T) {
	s := newSite(t, shop.Report(brief(moment)))
	for from, want := range map[string]int{"cross-site": http.StatusForbidden, "same-site": http.StatusForbidden, "same-origin": http.StatusSeeOther} {
		request := post("/controls", warm("30", "45m"))
		request.Header.Set("Sec-Fetch-Site", from)
		request.SetBasicAuth("on-call", "")
		if status, _ := s.send(t, request); status != want {
			t.Errorf("a %s form got %d, want %d", from, status, want)
		}
	}
	if controls := s.inForce(); len(controls) != 1 || controls[0].By != "on-call" || controls[0].Until.Sub(controls[0].Since) != 45*time.Minute {
		t.Errorf("applied %+v", controls)
	}
}

func TestWhatIsNotOfferedHasNoFormAndNoRoute(t *testing.T) {
	s := newSite(t, shop.Report(brief(moment)))
	s.handler = http.StripPrefix(prefix, ui.New(ui.Options{Reports: s}))
	if _, page := s.get(t, "/advice"); strings.Contains(page, "<form") || strings.Contains(page, "Drills") {
		t.Error("the page offers what the dashboard lacks")
	}
	for _, path := range []string{"/controls", "/drills/start", "/recordings"} {
		if status, _ := s.send(t, post(path, warm("3", "1h"))); status != http.StatusMethodNotAllowed {
			t.Errorf("%s gave %d", path, status)
		}
	}
}

func TestARedisPoolIsNotPromisedWarming(t *testing.T) {
	rep := shop.Report(brief(moment))
	for i := range rep.Pools[0].Instances {
		rep.Pools[0].Instances[i].Driver = frame.DriverRedis
	}
	if _, page := newSite(t, rep).get(t, "/advice"); !strings.Contains(page, "This kind of pool cannot be warmed") {
		t.Error("the Advice page does not say that it cannot be warmed")
	}
}

func TestFormsReachWhatIfAndDrills(t *testing.T) {
	s := newSite(t, shop.Report(brief(moment)))
	if _, page := s.get(t, "/advice?load=5&max=77"); !strings.Contains(page, "<b>5,000</b>") || !strings.Contains(page, "<b>77</b>") {
		t.Error("the forecast does not answer the question")
	}
	if _, page := s.get(t, "/advice?load=1&of=ordinary&route=search"); !strings.Contains(page, "hold to 2.4 times the busiest ordinary load on search (") {
		t.Error("the forecast does not give the headroom")
	}
	s.send(t, post("/drills/start", url.Values{"name": {"cold_pool"}}))
	if _, page := s.get(t, "/drills"); !strings.Contains(page, "cold pool <small>calm traffic") {
		t.Error("the drill is not shown as running")
	}
}

func TestAnIncidentIsListedSummarisedAndReplayed(t *testing.T) {
	s := newSite(t, shop.Report(brief(moment)))
	path := s.record(t)
	if _, list := s.get(t, "/api/v1/incidents"); !strings.Contains(list, `"service":"shop","pool":"orders","cause":"lock_contention"`) || !strings.Contains(list, `"until":null`) {
		t.Errorf("the list is %s", list)
	}
	if _, summary := s.get(t, "/api/v1"+path+"/summary"); !strings.Contains(summary, "- **Set:** permits at checkout from 160 to 12") {
		t.Errorf("the summary is:\n%s", summary)
	}
	recording, err := s.history.Recording(t.Context(), s.history.Incidents()[0].ID)
	if err != nil {
		t.Fatal(err)
	}
	s.handler = http.StripPrefix(prefix, ui.New(ui.Options{Replay: recording, ReplayFile: []byte("the file")}))
	if _, file := s.get(t, "/api/v1"+path+"/file"); file != "the file" {
		t.Errorf("the replay's file is %q", file)
	}
	if status, _ := s.get(t, "/api/v1/incidents/another/summary"); status != http.StatusNotFound {
		t.Errorf("another incident's summary has status %d", status)
	}
	for path, want := range map[string]string{
		"/finding?" + recording.Report.Findings[0].Query(): "Lock:tuple",
		"/": "one row's lock", ordersPage: "cart.go:41", "/database": "IO:WalSync", "/sale": "balanced", "/advice": "12 permits",
	} {
		if _, page := s.get(t, path); !strings.Contains(page, want) || !strings.Contains(page, "<title>EXHAUSTED") {
			t.Errorf("the replay of %s does not show %q", path, want)
		}
	}
}
