package settingsfile

import (
	"regexp"
	"strings"

	"github.com/poolwatch/poolwatch/internal/driver"
	"github.com/poolwatch/poolwatch/internal/report"
)

// assignment is a line of an env file, a shell script or a Dockerfile.
var assignment = regexp.MustCompile(`(?i)^\s*(?:(?:export|set|env)\s+)?([a-z_][\w.-]*)\s*=\s*(?:"(.*?)"\s*(?:#.*)?|'(.*?)'\s*(?:#.*)?|(.*))$`)

// readEnv expands nothing: a reference that cannot be resolved must stay one, and not become empty.
func readEnv(name, text string) document {
	var entries document
	for i, line := range strings.Split(text, "\n") {
		if match := assignment.FindStringSubmatch(line); match != nil {
			value := match[2] + match[3] + strings.TrimSpace(driver.TrailingComment.ReplaceAllString(match[4], ""))
			entries = append(entries, entry{
				key: match[1], value: strings.ReplaceAll(value, ":-", ":"), variable: !strings.Contains(match[1], "."),
				Place: report.Place{File: name, Line: i + 1},
			})
		}
	}
	return entries
}
