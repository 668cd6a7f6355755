package driver

import (
	"regexp"
	"strconv"
	"strings"
)

var (
	// PlainName is a key that a message may repeat.
	PlainName = regexp.MustCompile(`^[\w.-]{1,80}$`)
	// TrailingComment is what people take for a comment after a value.
	TrailingComment = regexp.MustCompile(`\s+(#|;|//).*$`)
	numberLike      = regexp.MustCompile(`(?i)^-?[\d.,_ ]{1,20}[a-z]{0,2}$|^(pt)?(\d{1,6}[hms]){1,3}$`)
	separators      = strings.NewReplacer("-", "", "_", "")
)

// Relaxed is a key without its case, dashes and underscores, as Spring compares it.
func Relaxed(key string) string { return separators.Replace(strings.ToLower(key)) }

// Shown is a value for a message. Anything but a number may be a password in the wrong place.
func Shown(value string) string {
	if value == "" || numberLike.MatchString(value) {
		return strconv.Quote(value)
	}
	return "its value"
}

// nearest returns the name that word is most likely a misspelling of, or "" if none is close.
func nearest(word string, names []string) (best string) {
	word = Relaxed(word)
	least := 1 + max(2, len(word)/3)
	for _, name := range names {
		if len(word) <= 2*len(name) {
			if d := editDistance(word, Relaxed(name)); d < least {
				best, least = name, d
			}
		}
	}
	return best
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
