package settingsfile

import (
	"regexp"
	"strings"

	"github.com/poolwatch/poolwatch/internal/driver"
	"github.com/poolwatch/poolwatch/internal/report"
)

var (
	// A JDBC address has a colon before the scheme.
	postgresURL = regexp.MustCompile("(?i)(?:^|[^:\\w])(postgres(?:ql)?://[^\\s\"'`]+)")
	keywordDSN  = regexp.MustCompile(`(?i)^\s*(?:host|hostaddr|port|dbname|user|password|sslmode|pool_\w+)\s*=\s*(?:'.*'|\S*)\s+\w+\s*=|^\s*pool_\w+=`)
	// restOfLogin follows a URL that a space or a quote in its password seems to end.
	restOfLogin = regexp.MustCompile("^.*@[^\\s\"'`]*")
)

// dsnIn returns the PostgreSQL connection string in an argument or a value. One
// that starts as a URL reaches the driver whole, whatever spaces or quotes it has.
func dsnIn(value string) (string, bool) {
	dsn, found := dsnInLine(value)
	if whole := strings.TrimSpace(value); found && strings.HasPrefix(whole, dsn) {
		return whole, true
	}
	return dsn, found
}

// dsnInLine finds one among other text.
func dsnInLine(text string) (string, bool) {
	match := postgresURL.FindStringSubmatchIndex(text)
	if match == nil {
		return text, keywordDSN.MatchString(text)
	}
	dsn, after := text[match[2]:match[3]], text[match[3]:]
	_, rest, _ := strings.Cut(dsn, "://")
	if strings.Contains(dsn, "@") {
		after = driver.TrailingComment.ReplaceAllString(after, "")
	}
	if strings.ContainsAny(rest, ":{") {
		dsn += restOfLogin.FindString(after)
	}
	return dsn, true
}

// Neither login nor host matters to a pool, and a deployment or the program may fill them in.
var (
	urlServer = regexp.MustCompile(`^[^/]*//(?:\$\{[^}]*\}|[^/])*`)
	braced    = regexp.MustCompile(`\$\{[^}]*\}|\$\(\w+\)`)
	template  = regexp.MustCompile(`\{\{.*?\}\}`)
	// wholePart takes the separator before it too.
	wholePart     = regexp.MustCompile(`[/:@][^/:@?]+`)
	placeholder   = regexp.MustCompile(`^.(\$\w+|%[sdv]|<[\w-]+>|\{\w*\})$`)
	keywordServer = regexp.MustCompile(`\b(host|port)\s*=\s*(?:\{\{.*?\}\}|[\w.-]*[$%<{]\S*)`)
)

func readPgx(dsn string, at report.Place) (*driver.Pool, error) {
	return driver.PgxPool(withoutPlaceholders(dsn), at)
}

// withoutPlaceholders leaves empty the parts of a connection string's login and server that are yet to be filled in.
func withoutPlaceholders(dsn string) string {
	if keywordDSN.MatchString(dsn) {
		return keywordServer.ReplaceAllString(dsn, "$1=''")
	}
	return urlServer.ReplaceAllStringFunc(template.ReplaceAllString(dsn, ""), func(server string) string {
		return wholePart.ReplaceAllStringFunc(braced.ReplaceAllString(server, ""), func(part string) string {
			if placeholder.MatchString(part) {
				return part[:1]
			}
			return part
		})
	})
}
