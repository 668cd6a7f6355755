package ui_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/poolwatch/poolwatch/internal/frame"
)

func TestAnIncidentIsComparedWithALaterLoadTest(t *testing.T) {
	s := newSite(t, spiked.Report(brief(spike.To)))
	incident := s.record(t)
	if _, page := s.get(t, "/compare"); !strings.Contains(page, "Nothing to compare yet") {
		t.Error("one incident is offered for comparison")
	}
	tuned := afterSpike(time.Hour)
	for i := range tuned.Pools[0].Instances {
		tuned.Pools[0].Instances[i].Settings.Max = frame.Known(15)
	}
	recording, err := s.history.Keep(t.Context(), "After tuning", tuned, orders, brief(tuned.Now))
	if err != nil {
		t.Fatal(err)
	}
	b := openTab(t, s.url("/"))
	b.visit(s.url(incident))
	b.click(`.actions a[href*="/compare"]`)
	b.await(`document.readyState === "complete" && document.querySelector("[name=after]")`)
	b.eval(`document.querySelector("[name=after]").value = "` + recording + `"`)
	b.click("form .primary")
	b.awaitText(".verdict .word", "better")
	b.expect("compared", map[string]string{
		".verdict h1": "fewer were refused, waits were shorter", ".verdict p": "max from 200 to 15", ".figures": "→ 0/s", "#settings .change": "15",
		"#holdings tbody tr": "POST /checkout: lock", "#holdings tbody td:last-child": "-374", "#changes": "churn, opened",
	})

	// Both start at 0:00, although an hour lies between them.
	b.await(`document.querySelector("#active canvas")`)
	b.mouse(chromedp.MouseMoved, "#active .plot", 0.2)
	b.awaitText("#active .moment", "0:0")
	b.await(`[...document.querySelectorAll("#active .key b")].map((b) => b.textContent).join().match(/^400,\d+$/)`)

	if status, _ := s.get(t, "/compare?before=gone&after="+recording); status != http.StatusNotFound {
		t.Errorf("an unknown recording gives %d", status)
	}
}
