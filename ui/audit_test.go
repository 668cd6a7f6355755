package ui_test

import (
	"os"
	"strings"
	"testing"
)

// flaws runs axe-core on the page, and also lists the figures that do not fit the window or their own box.
const flaws = `
	window.flaws = undefined;
	axe.run({ resultTypes: ["violations"], preload: false }).then(({ violations }) => {
		const serious = violations.filter((v) => v.impact === "serious" || v.impact === "critical");
		const found = serious.flatMap((v) => v.nodes.slice(0, 3).map((n) => v.id + ": " + n.html.slice(0, 120) + " " + n.failureSummary));
		if (document.documentElement.scrollWidth > innerWidth) found.push("the page is " + document.documentElement.scrollWidth + " pixels wide");
		for (const figure of document.querySelectorAll(".number, .figure .value, .pairs dd, .tile dl > :not(.named) dd, .choices a")) {
			const edge = Math.min(innerWidth, figure.closest(".card, .figures, .tile")?.getBoundingClientRect().right ?? innerWidth);
			const cut = figure.getBoundingClientRect().right > edge + 1 || figure.scrollWidth > figure.clientWidth + 1;
			if (figure.checkVisibility() && cut) found.push("cut off: " + figure.textContent);
		}
		window.flaws = found;
	})`

// look is one way to see a page.
type look struct {
	width, height int64
	scheme        string
}

// audit fails the test for each flaw of the page that the tab shows.
func (t *tab) audit(name string, looks ...look) {
	t.tb.Helper()
	axe, err := os.ReadFile("testdata/axe-core/axe.min.js")
	if err != nil {
		t.tb.Fatal(err)
	}
	// On a slow machine axe keeps the page too busy to hear its stream, and a disconnected page is grey. So the stream is ended first.
	t.await(`document.documentElement.dataset.link !== "lost" && dispatchEvent(new Event("pagehide"))`)
	t.eval("(() => {" + string(axe) + "\n})()")
	for _, l := range looks {
		t.emulate(l.width, l.height, l.scheme)
		t.eval("(() => {" + flaws + "})()")
		t.await("window.flaws")
		if found := t.eval(`window.flaws.join("\n")`); found != "" {
			t.tb.Errorf("%s at %v:\n%s", name, l, found)
		}
	}
}

func TestEveryPageIsAccessibleAndCutsNoFigureOff(t *testing.T) {
	s, paths := eventNight(t, spikedNow)
	b := openTab(t, s.url("/"))
	for _, path := range paths {
		b.emulate(looksOfAudit[0].width, looksOfAudit[0].height, looksOfAudit[0].scheme)
		b.visit(s.url(path))
		b.audit(strings.Split(path, "&from")[0], looksOfAudit...)
	}
}
