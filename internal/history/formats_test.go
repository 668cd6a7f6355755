package history

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/ui"
)

// The samples hold a calm second and the first of a rush, as version 1 wrote it. They are never written again.
const (
	sampleFile     = "testdata/incident-1.json"
	sampleTimeouts = 293
)

func TestVersion1OfTheHistoryOpens(t *testing.T) {
	dir, _ := sampleDirectory(t, func([]byte) {})
	s := open(t, Options{Dir: dir})
	for _, length := range []time.Duration{time.Minute, time.Hour, 7 * 24 * time.Hour} {
		sum := frame.MergePoolFrames(frame.OverTime, timeline(t, s, whole, between(-length, length)).Pool)
		if sum.Timeouts != sampleTimeouts || sum.Limit != 200 || sum.Wait.Quantile(0.9) < 500*time.Millisecond {
			t.Errorf("over %s: %+v", length, sum)
		}
	}
	// It takes profiles from now on, and opens again.
	later := between(10*time.Minute, 11*time.Minute)
	watch(t, s, routed, later, time.Minute, time.Minute)
	s.Close()
	s = open(t, Options{Dir: dir})
	if rows := timeline(t, s, whole, later).Ranking(later).Holding; len(rows) < routed.Routes {
		t.Errorf("after the migration, the routes are %v", rows)
	}
	exported := must[[]byte](t)(s.Export(t.Context(), s.Incidents()[0].ID))
	if r := must[*report.Recording](t)(decodeFile(exported)); r.Incident.Impact.Timeouts != sampleTimeouts {
		t.Errorf("the incident is %#v", r.Incident)
	}
}

func TestVersion1OfTheIncidentFileOpens(t *testing.T) {
	r := must[*report.Recording](t)(ReadFile(sampleFile))
	w := r.Report.Pools[0]
	if r.Incident.Cause != diagnose.LockContention || w.Summary(time.Hour).Timeouts != sampleTimeouts || w.Database == nil || len(r.Report.Advice) != 1 {
		t.Errorf("got %#v", r.Incident)
	}
}

func TestAWrongIncidentFileGetsItsCause(t *testing.T) {
	sample := string(must[[]byte](t)(os.ReadFile(sampleFile)))
	for want, text := range map[string]string{
		"cut short":             sample[:len(sample)/2],
		"not an incident file":  `{"pools": []}`,
		"a newer poolwatch":     `{"format": "poolwatch incident", "version": 2, "report": 7}`,
		"the incident's pool":   `{"format": "poolwatch incident", "version": 1}`,
		"not in order of time":  strings.Replace(sample, `"frames":[{"end":"2026`, `"frames":[{"end":"2027`, 1),
		"too many for its size": strings.Replace(sample, `"frames":[`, `"frames":[`+strings.Repeat("{},", 100_000), 1),
	} {
		if _, err := decodeFile([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// FuzzIncidentFile shows that whatever opens can also be replayed.
func FuzzIncidentFile(f *testing.F) {
	sample := must[[]byte](f)(os.ReadFile(sampleFile))
	f.Add(sample)
	f.Add(bytes.ReplaceAll(sample, []byte(`"frames"`), []byte(`"other"`)))
	f.Add(bytes.ReplaceAll(sample, []byte(`250000000`), []byte(`0`)))
	f.Add(bytes.ReplaceAll(sample, []byte(`"now":"2026`), []byte(`"now":"0001`)))
	f.Add([]byte(`{"format":"poolwatch incident","version":1,"incident":{"pool":"p"},"range":{"from":"2026-01-01T00:00:00Z","to":"2026-01-02T00:00:00Z"},` +
		`"report":{"pools":[{"pool":"p","instances":[{"facts":65535}]}],"databases":[{}],"sales":[{"instances":[{}]}]}}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		r, err := decodeFile(text)
		if err != nil {
			return
		}
		pages := ui.New(ui.Options{Replay: r})
		pool := "/pool?" + url.Values{"service": {r.Incident.Service}, "pool": {r.Incident.Pool}}.Encode()
		for _, path := range []string{"/", "/pools", pool, "/sale", "/database", "/advice", "/alerts", "/api/v1/pools"} {
			answer := httptest.NewRecorder()
			pages.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, path, nil))
			if answer.Code != http.StatusOK {
				t.Errorf("%s gave %d", path, answer.Code)
			}
		}
	})
}

func TestTheFramesOfAnIncidentFileAddUpToItsToll(t *testing.T) {
	r := must[*report.Recording](t)(ReadFile("testdata/incident-1.json"))
	var impact report.Impact
	impact.Add(r.Report.Pools[0].Timeline(r.Range, frame.FrameLength))
	if impact.Harmed == 0 || impact.Harmed != r.Incident.Impact.Harmed {
		t.Errorf("%d callers were harmed by its frames, and %d by its impact", impact.Harmed, r.Incident.Impact.Harmed)
	}
}

// A field added to a frame fails here until the codec, and the schema's version, know of it.
func TestEveryFieldOfAFrameIsStored(t *testing.T) {
	roundTrip(t, poolKind)
	roundTrip(t, gateKind)
	roundTrip(t, saleKind)
	roundTrip(t, sessionsKind)
	roundTrip(t, profileKind)
}

func roundTrip[F frame.Framed](t *testing.T, k kind[F]) {
	t.Helper()
	var f F
	fill(reflect.ValueOf(&f).Elem(), new(int64))
	data := k.encode(f, f)
	if diff := cmp.Diff([]F{f, f}, must[[]F](t)(k.decode(nil, data))); diff != "" {
		t.Errorf("%s (-want +got):\n%s", k.name, diff)
	}
	if _, err := k.decode(nil, data[:len(data)-1]); !isDamage(err) {
		t.Errorf("%s, cut short, gave %v", k.name, err)
	}
}

// fill gives every field a value of its own.
func fill(v reflect.Value, n *int64) {
	*n++
	switch field := v.Addr().Interface().(type) {
	case *time.Time:
		*field = start
	case *frame.Sketch:
		var h frame.Histogram
		h.AddN(time.Duration(*n)*time.Millisecond, 300)
		h.Add(time.Second)
		*field = h.Sketch()
	case *frame.ErrorCounts:
		*field = frame.ErrorCounts{{Code: frame.CodeNetwork, Count: *n}}
	case *frame.ID:
		*field = frame.IDOf(strconv.FormatInt(*n, 10))
	case *frame.Activity:
		*field = frame.DoingReadingRows
	case *[]frame.ProfileRow, *[]frame.PathUse:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fill(v.Index(1), n)
		fill(v.Index(0), n) // Rows are greatest first.
	case *[]report.Session: // kept only with incidents
	case *frame.Harm: // worked out again from the rest
	case *float32, *float64:
		v.SetFloat(float64(*n) + 0.25)
	case *int32, *int64, *time.Duration:
		v.SetInt(*n * 1000)
	default:
		if v.Kind() == reflect.Array {
			for i := range v.Len() {
				fill(v.Index(i), n)
			}
			return
		}
		for i := range v.NumField() {
			fill(v.Field(i), n)
		}
	}
}
