package view

import (
	"fmt"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report/palette"
	"github.com/poolwatch/poolwatch/internal/words"
)

// unknown stands for a figure that the source cannot give.
const unknown = "unknown"

func perSecond(p frame.Period, count int64) string { return words.Number(p.Rate(count)) + "/s" }

// outOf leaves out a limit of zero, which stands for none.
func outOf[N int | int32 | int64](n, limit N) string {
	if limit == 0 {
		return words.Number(n)
	}
	return words.Number(n) + " of " + words.Number(limit)
}

// sayAge writes a length of time that is still growing, without digits that only flicker.
func sayAge(d time.Duration) string {
	if d < time.Second {
		return "under 1 s"
	}
	return words.Duration(d.Truncate(time.Second))
}

func sayMaybe[T any](m frame.Maybe[T], say func(T) string) string {
	if value, ok := m.Get(); ok {
		return say(value)
	}
	return unknown
}

func first[T any](list []T, n int) []T { return list[:min(n, len(list))] }

// where returns the items that keep accepts, in a new slice.
func where[T any](list []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool { return !keep(item) })
}

func countOf[T any](list []T, counts func(T) bool) (n int) {
	for _, item := range list {
		if counts(item) {
			n++
		}
	}
	return n
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

func tone(c palette.Color) string { return "tone-" + c.Name }

// percent writes a part of a whole as an SVG length.
func percent[N int | int64 | float64](part, whole N) string {
	return fmt.Sprintf("%.1f%%", 100*min(1, max(0, float64(part)/float64(max(whole, 1)))))
}
