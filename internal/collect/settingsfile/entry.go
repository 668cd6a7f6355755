package settingsfile

import (
	"strings"

	"github.com/poolwatch/poolwatch/internal/driver"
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

// flat also leaves out the dots, so that a variable and a property compare equal.
func flat(key string) string { return strings.ReplaceAll(driver.Relaxed(key), ".", "") }
