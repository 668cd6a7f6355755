// Package words writes figures as findings, alerts and pages do.
package words

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
)

// Duration writes d like "75 ms", "2.9 s", "30 min".
func Duration(d time.Duration) string {
	switch {
	case d == 0:
		return "0 ms"
	case d < time.Millisecond/10:
		return "<0.1 ms"
	case d < time.Second:
		return Number(float64(d)/float64(time.Millisecond)) + " ms"
	case d <= 2*time.Minute:
		return Number(d.Seconds()) + " s"
	case d < 2*time.Hour:
		return Number(d.Minutes()) + " min"
	default:
		return Number(d.Hours()) + " h"
	}
}

// Seconds is Duration for a number of seconds.
func Seconds(s float64) string { return Duration(time.Duration(s * float64(time.Second))) }

// Number writes n with a decimal below ten, and with commas from a thousand.
func Number[N ~int | ~int32 | ~int64 | ~float32 | ~float64](n N) string {
	v := float64(n)
	if math.Abs(v) < 10 {
		return strconv.FormatFloat(math.Round(v*10)/10, 'f', -1, 64)
	}
	return humanize.Comma(int64(math.Round(v)))
}

// Share writes a share of 1 as a percentage.
func Share(share float64) string { return Number(100*share) + "%" }

// Count writes a count with its noun, in the plural where it needs one.
func Count[N ~int | ~int32 | ~int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%s %ss", Number(n), noun)
}

// Timer is Duration for a setting, where 0 is off.
func Timer(d time.Duration) string {
	if d == 0 {
		return "off"
	}
	return Duration(d)
}

// List writes the first few names, and counts the rest.
func List(names []string, most int) string {
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}

// Spaced writes a name such as min_idle as words.
func Spaced[S ~string](name S) string { return strings.ReplaceAll(string(name), "_", " ") }

// Printable keeps other people's text from moving the cursor, breaking a table or ending a comment.
func Printable[S ~string](text S) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return unicode.ReplacementChar
	}, string(text))
}

// Shortened cuts a text to so many letters, of which the last is then an ellipsis.
func Shortened(text string, most int) string {
	if letters := []rune(text); len(letters) > most {
		return string(letters[:most-1]) + "…"
	}
	return text
}
