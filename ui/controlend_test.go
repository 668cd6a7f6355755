package ui

import (
	"net/url"
	"strings"
	"testing"
	"time"
)

func TestAControlEndsWhenItsReaderMeant(t *testing.T) {
	now := time.Date(2026, 11, 27, 5, 27, 1, 0, time.UTC)
	for query, want := range map[string]string{
		"for=30m":                              "2026-11-27T05:57:01Z",
		"for=30+min":                           "2026-11-27T05:57:01Z",
		"for=1+hour+30+minutes":                "2026-11-27T06:57:01Z",
		"for=06:00":                            "2026-11-27T06:00:00Z",
		"for=02:00":                            "2026-11-28T02:00:00Z",
		"for=05:27":                            "has just passed",
		"for=14:00&zone=Asia/Shanghai":         "2026-11-27T06:00:00Z",
		"for=23:50&zone=America/New_York":      "has just passed",
		"for=06:00&zone=Mars/Olympus":          "is not known",
		"for=05:28&until=2026-11-27T05:28:00Z": "2026-11-27T05:28:00Z",
		"for=05:27&until=2026-11-27T05:27:00Z": "nothing was applied",
		"until=2026-11-29T05:27:00Z":           "within 24 hours",
	} {
		form, _ := url.ParseQuery(query)
		end, err := parseEnd(form, now)
		got := end.UTC().Format(time.RFC3339)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s gave %s, want %s", query, got, want)
		}
	}
}
