package view

import (
	"fmt"
	"strings"
	"time"

	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

func ifCounted(t report.Impact, value string) string {
	if !t.Counted() {
		return unknown
	}
	return value
}

func sayToll(t report.Impact) string {
	t = t.Seen()
	if !t.Counted() {
		return "up to " + words.Count(t.PeakWaiters, "caller") + " stood in the queue"
	}
	longest := "the longest wait was " + words.Duration(t.LongestWait)
	if !t.KnowsLongestWait() {
		longest = "a queue stood for " + words.Duration(t.LongestQueue)
	}
	return fmt.Sprintf("%s of %s waited too long or failed; %s gave up; %s",
		words.Number(t.Harmed), words.Count(t.Callers, "caller"), words.Number(t.Timeouts), longest)
}

func longestWaitOf(t report.Impact) figure {
	if !t.KnowsLongestWait() {
		return figure{label: "longest wait", value: unknown, note: "a queue stood for " + words.Duration(t.LongestQueue)}
	}
	return figure{label: "longest wait", value: words.Duration(t.LongestWait), note: "for a connection"}
}

func tollFigures(i report.Incident, now time.Time) []figure {
	lasted := figure{label: "lasted", value: sayAge(i.Until.Or(now).Sub(i.Since)), note: "and is over"}
	if !i.Until.IsKnown() {
		lasted.note, lasted.bad = "and goes on", true
	}
	if !i.Impact.Counted() {
		return []figure{
			lasted,
			{label: "harmed", value: unknown, note: "no wait was seen to end"},
			{label: "waiters", value: words.Number(i.Impact.PeakWaiters), note: "at the peak"},
		}
	}
	return []figure{
		lasted,
		{label: "harmed", value: words.Number(i.Impact.Harmed), note: "of " + words.Count(i.Impact.Seen().Callers, "caller")},
		{label: "timeouts", value: words.Number(i.Impact.Timeouts), note: "callers who gave up"},
		longestWaitOf(i.Impact),
		{label: "waiters", value: words.Number(i.Impact.PeakWaiters), note: "at the peak"},
		{label: "rejected", value: words.Number(i.Impact.Rejected), note: "by a gate"},
	}
}

// plain keeps users' text from being read as Markdown or HTML.
var plain = strings.NewReplacer(
	`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "<", `\<`, ">", `\>`, "&", `\&`, "|", `\|`, "~", `\~`, "\n", " ", "\r", " ",
).Replace

// Summary writes a recording up in Markdown.
func Summary(r report.Recording) string {
	var text strings.Builder
	item := func(label, value string) {
		if value != "" {
			fmt.Fprintf(&text, "- **%s:** %s\n", label, plain(value))
		}
	}
	i := r.Incident
	fmt.Fprintf(&text, "## %s: %s\n\n", plain(i.String()), plain(incidentName(i)))
	lasted := "still going on"
	if until, ended := i.Until.Get(); ended {
		lasted = "for " + sayAge(until.Sub(i.Since))
	}
	item("When", i.Since.UTC().Format("2006-01-02 15:04:05 UTC, ")+lasted)
	item("Harm", sayToll(i.Impact))
	for _, f := range r.Report.Findings {
		item("Cause", words.Spaced(f.Cause)+": "+f.Summary)
		for _, evidence := range f.Evidence {
			fmt.Fprintf(&text, "  - %s\n", plain(evidence))
		}
		item("Look at", f.Blame)
		item("Do", f.Do)
		item("Avoid", f.Avoid)
	}
	for _, advice := range r.Report.Advice {
		for _, s := range advice.Settings {
			if s.IsChange() {
				item("Set", fmt.Sprintf("%s from %s to %s (%s)", s.Label(), sayCurrent(s), saySetting(s.Name, s.Recommended), s.Why))
			}
		}
	}
	return text.String()
}
