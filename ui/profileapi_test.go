package ui_test

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report/api"
	"github.com/poolwatch/poolwatch/internal/report/reporttest"
	"github.com/poolwatch/poolwatch/ui"
)

const profileAPI = "/api/v1/profile?"

func (s *site) profile(t *testing.T, query string) (body api.Profile) {
	t.Helper()
	status, text := s.get(t, profileAPI+query)
	if err := json.Unmarshal([]byte(text), &body); err != nil || status != http.StatusOK {
		t.Fatalf("%s gave %d: %s", query, status, text)
	}
	return body
}

// locked returns the mean connections that the rush's route had waiting for its lock.
func locked(body api.Profile) (connections float64) {
	for _, row := range body.Profile {
		if row.Route == reporttest.RushRoute && row.Doing == frame.DoingLock {
			connections += row.Connections
		}
	}
	return connections
}

func TestTheProfileHasTheShapeThatUsersWriteAgainst(t *testing.T) {
	s := newSite(t, shop.Report(brief(moment)))
	_, text := s.get(t, profileAPI+"service=shop&pool=orders&range=10s")
	want := `^{"profile":\[{"name":"POST /checkout","route":"POST /checkout","path":\["store.begin \(store.go:17\)","shop.orders \(cart.go:41\)",[^\]]+\],` +
		`"doing":"lock","statement":"UPDATE orders SET stock = stock - \? WHERE id = \?","connections":187,"share":0.935},` +
		`.*"waiting":\[{"name":"POST /checkout","callers":42\d\d[.\d]*,"share":0.9},.*"seconds":10}\n$`
	if !regexp.MustCompile(want).MatchString(text) {
		t.Errorf("the answer is %s", text)
	}
	if _, text := s.get(t, profileAPI+"to=2026-01-01T00:00:00Z"); !strings.HasPrefix(text, `{"profile":[],"waiting":[],`) {
		t.Errorf("with no data, the answer is %s", text)
	}
}

func TestTheProfileIsCutToItsRangeWhetherLivePastOrReplayed(t *testing.T) {
	two := shop
	two.Instances = 2
	s := newSite(t, two.Report(brief(moment)))
	incident := strings.TrimPrefix(s.record(t), "/incidents/")
	began := rush.From.Unix()
	expect := func(source, also string) {
		t.Helper()
		for query, want := range map[string]struct{ seconds, locked float64 }{
			fmt.Sprintf("from=%d&to=%d", began, began+1):                           {1, 2 * reporttest.RushLocked},
			fmt.Sprintf("from=%d000&to=%d000", began-3, began+1):                   {4, reporttest.RushLocked / 2.0},
			fmt.Sprintf("from=%d.0&to=%d&instance=shop-2", began, began+5):         {5, reporttest.RushLocked},
			"from=2026-11-27T19:59:55Z&to=2026-11-27T21:00:00+01:00&pool=orders":   {5, 0},
			"from=2026-11-27T12:00:00Z&to=2026-11-27T20:00:20Z&service=shop":       {30, 2 * reporttest.RushLocked * 20 / 30.0},
			"to=2026-11-27T20:00:10Z&service=shop&pool=orders&instance=shop-1&by=": {20, reporttest.RushLocked / 2.0},
		} {
			body := s.profile(t, query+also)
			if body.Seconds != want.seconds || math.Abs(locked(body)-want.locked) > 0.1 || len(body.Profile) < shop.Routes {
				t.Errorf("%s, %s: %g locked over %g s in %d rows, want %+v", source, query, locked(body), body.Seconds, len(body.Profile), want)
			}
		}
	}
	expect("live", "")
	if body := s.profile(t, ""); !body.To.Equal(moment) || body.To.Sub(body.From) != time.Minute {
		t.Errorf("the default range is from %s to %s", body.From, body.To)
	}

	later := two.Report(brief(moment.Add(10 * time.Minute)))
	s.history.Record(t.Context(), later)
	s.publish(later)
	expect("past", "")
	expect("the incident", "&incident="+incident)
	s.publish(nil)
	if body := s.profile(t, fmt.Sprintf("service=shop&pool=orders&from=%d&to=%d", began, began+5)); locked(body) != 2*reporttest.RushLocked {
		t.Errorf("a pool that has stopped had %g locked", locked(body))
	}

	recording, err := s.history.Recording(t.Context(), incident)
	if err != nil {
		t.Fatal(err)
	}
	s.handler = http.StripPrefix(prefix, ui.New(ui.Options{Replay: recording}))
	expect("replayed", "")
	if body := s.profile(t, ""); !body.From.Equal(recording.Range.From) || locked(body) == 0 {
		t.Errorf("a replay's default range is from %s, with %g locked", body.From, locked(body))
	}
}

func TestAWrongRequestForAProfileGetsItsCause(t *testing.T) {
	s := newSite(t, fleetOf(3))
	for query, want := range map[string]string{
		"":                                "400 give service and pool to choose one of shop / orders, service-000 / writes",
		"pool=orders&from=noon":           `400 from "noon" is not a time`,
		"pool=orders&to=NaN":              `400 to "NaN" is not a time`,
		"pool=orders&from=2000&to=1000":   "400 to must be later than from",
		"pool=orders&range=soon":          "400 range \"soon\" is not a length",
		"pool=orders&format=svg":          `400 format "svg" is not json or pprof`,
		"service=bank":                    "404 no such pool is reporting",
		"service=shop&pool=stock":         "404 the pool shop / stock is not reporting",
		"pool=orders&instance=shop-9":     "404 the pool shop / orders on shop-9 is not reporting",
		"pool=orders&incident=20260101-x": "404 there is no incident or recording",
	} {
		if status, text := s.get(t, profileAPI+query); !strings.HasPrefix(fmt.Sprint(status, " ", text), want) {
			t.Errorf("%s gave %d %s, want %s", query, status, text, want)
		}
	}
}

func TestThePagesDownloadOpensInPprof(t *testing.T) {
	s := newSite(t, shop.Report(brief(moment)))
	_, page := s.get(t, ordersPage+"&range=10s")
	link := s.server.URL + regexp.MustCompile(`href="([^"]*format=pprof[^"]*)"`).FindStringSubmatch(page)[1]
	t.Setenv("PPROF_TMPDIR", t.TempDir())
	for flag, wants := range map[string][]string{
		"-cum":                 {`Type: held`, `1870s 93.50% .* \[lock\]\n`, `93.50% +UPDATE orders SET stock = stock - \? WHERE id = \?\n`, `% +POST /checkout\n`, `100% +example.com/shop/store.begin\n`},
		"-tagfocus=doing=lock": {`accounting for 1870s, 93.50% of`},
		"-sample_index=waited": {`90.00% +POST /checkout\n`},
	} {
		out, err := exec.CommandContext(t.Context(), "go", "tool", "pprof", "-top", flag, link).CombinedOutput()
		for _, want := range wants {
			if err != nil || !regexp.MustCompile(want).Match(out) {
				t.Fatalf("pprof %s does not match %s: %v\n%s", flag, want, err, out)
			}
		}
	}
}
