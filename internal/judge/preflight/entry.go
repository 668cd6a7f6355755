package preflight

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/poolwatch/poolwatch/internal/report"
)

// entry is one key and its value, from a file of any syntax.
type entry struct {
	key, value string
	// variable is set for an environment variable, in which dots and dashes are both underscores.
	variable bool
	report.Place
}

// document is a part of a file that applies whole, or not at all.
type document []entry

var separators = strings.NewReplacer("-", "", "_", "")

// relaxed is a key as Spring compares it.
func relaxed(key string) string { return separators.Replace(strings.ToLower(key)) }

// flat also leaves out the dots, so that a variable and a property compare equal.
func flat(key string) string { return strings.ReplaceAll(relaxed(key), ".", "") }

var numberLike = regexp.MustCompile(`(?i)^-?[\d.,_ ]{1,20}[a-z]{0,2}$|^(pt)?(\d{1,6}[hms]){1,3}$`)

// shown is a value for a message. Anything but a number may be a password in the wrong place.
func shown(value string) string {
	if value == "" || numberLike.MatchString(value) {
		return strconv.Quote(value)
	}
	return "its value"
}

var trailingComment = regexp.MustCompile(`\s+(#|;|//).*$`)

// nearest returns the name that word is most likely a slip for, if any is close.
func nearest(word string, names []string) (best string, found bool) {
	word = relaxed(word)
	least := 1 + max(2, len(word)/3)
	for _, name := range names {
		if len(word) <= 2*len(name) {
			if d := editDistance(word, relaxed(name)); d < least {
				best, least, found = name, d, true
			}
		}
	}
	return best, found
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
