package ui

import (
	"fmt"
	"net/url"
	"strings"
	"time"
	_ "time/tzdata" // A browser names its zone, and a small image has no table of them.

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/words"
)

// justPassed is how long after a time of day it is taken to be missed, and not to mean tomorrow's.
const justPassed = time.Hour

// spelledUnits takes a length as the pages write it, and as people do.
var spelledUnits = strings.NewReplacer(
	"minutes", "m", "minute", "m", "mins", "m", "min", "m", "hours", "h", "hour", "h", "hrs", "h", "hr", "h", "seconds", "s", "second", "s", "secs", "s", "sec", "s",
)

// parseEnd reads when a control ends: the moment that its preview showed, a
// length of time from now, or a time of day in the reader's zone.
func parseEnd(form url.Values, now time.Time) (time.Time, error) {
	if form.Has("until") {
		return parsePreviewedEnd(form.Get("until"), now)
	}
	text := form.Get("for")
	tidy := strings.ToLower(strings.ReplaceAll(text, " ", ""))
	if clock, err := time.Parse("15:04", tidy); err == nil {
		return nextTimeOfDay(clock, form.Get("zone"), now)
	}
	length, err := time.ParseDuration(spelledUnits.Replace(tidy))
	if err != nil || length <= 0 || length > frame.LongestControl {
		return time.Time{}, fmt.Errorf("%q must be a length of up to 24h, such as 30m, or a time, such as 20:30", text)
	}
	return now.Add(length), nil
}

func parsePreviewedEnd(text string, now time.Time) (time.Time, error) {
	end, err := time.Parse(time.RFC3339, text)
	switch {
	case err != nil || end.Sub(now) > frame.LongestControl:
		return time.Time{}, fmt.Errorf("until %q must be a time within 24 hours, in RFC 3339", text)
	case !end.After(now):
		return time.Time{}, fmt.Errorf("the end that the preview showed passed %s ago, so nothing was applied; choose a later one", words.Duration(now.Sub(end)))
	}
	return end, nil
}

// nextTimeOfDay goes by the dashboard's zone if the browser runs no script to name its own. The page then shows that zone too.
func nextTimeOfDay(clock time.Time, zone string, now time.Time) (time.Time, error) {
	if zone != "" {
		location, err := time.LoadLocation(zone)
		if err != nil {
			return time.Time{}, fmt.Errorf("the time zone %q is not known; give a length, such as 30m", zone)
		}
		now = now.In(location)
	}
	earliest := now.Add(-justPassed)
	end := time.Date(earliest.Year(), earliest.Month(), earliest.Day(), clock.Hour(), clock.Minute(), 0, 0, now.Location())
	if !end.After(earliest) {
		end = end.AddDate(0, 0, 1)
	}
	if !end.After(now) {
		return time.Time{}, fmt.Errorf("%s has just passed; give a later time, or a length such as 30m", clock.Format("15:04"))
	}
	return end, nil
}
