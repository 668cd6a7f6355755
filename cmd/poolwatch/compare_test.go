package main

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/history"
	"github.com/poolwatch/poolwatch/internal/judge/compare"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/report/reporttest"
)

func TestCompareReadsTheFirstReleasesIncidentBesideARecordingOfToday(t *testing.T) {
	t.Parallel()
	const incident = "../../internal/history/testdata/incident-1.json"
	shop := reporttest.Shop{PoolKey: frame.PoolKey{Service: "shop", Pool: "orders"}, Routes: 3}
	from := time.Date(2026, 12, 1, 9, 0, 0, 0, time.UTC)
	r := report.Range{From: from, To: from.Add(20 * time.Second)}
	text, err := history.EncodeFile(report.Recording{
		Incident: report.Incident{PoolKey: shop.PoolKey, Name: "gated", Since: r.From, Until: frame.Known(r.To)}, Range: r, Report: *shop.Report(r),
	})
	if err != nil {
		t.Fatal(err)
	}
	recording, cut := filepath.Join(t.TempDir(), "after.json"), filepath.Join(t.TempDir(), "cut.json")
	for path, content := range map[string][]byte{recording: text, cut: text[:len(text)/2]} {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	runCompare := func(want int, args ...string) (stdout, stderr string) {
		t.Helper()
		var out, log bytes.Buffer
		if code := run(t.Context(), append([]string{"compare"}, args...), &out, &log); code != want {
			t.Fatalf("%q exits %d: %s", args, code, &log)
		}
		return out.String(), log.String()
	}

	out, _ := runCompare(exitFine, incident, recording)
	if !regexp.MustCompile(`(?s)The first has no profile.*refused +293/s +0/s +-293/s, better.*permits at checkout +160 +no gate +changed`).MatchString(out) {
		t.Error(out)
	}
	out, _ = runCompare(exitFine, "--json", incident, recording)
	if c := decode[compare.Comparison](t, []byte(out)); c.Figure("refused").Difference != frame.Known(-293.0) || c.Profile[0].Before.IsKnown() {
		t.Error(out)
	}
	if out, log := runCompare(exitCannotRun, incident, cut); out != "" || !strings.Contains(log, "AFTER: "+cut+": it is not an incident file, or is cut short") {
		t.Error(out, log)
	}
}
