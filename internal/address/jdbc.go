package address

import (
	"cmp"
	"errors"
	"net/url"
	"regexp"
	"strings"

	"github.com/poolwatch/poolwatch/internal/frame"
)

var (
	// jdbcURL allows for wrappers such as jdbc:otel:, and modes such as jdbc:mysql:replication:.
	jdbcURL      = regexp.MustCompile(`(?is)^jdbc:(?:[\w-]+:)*?(postgresql|mysql|mariadb):(?:\w+:)?//(.*)$`)
	jdbcLocation = regexp.MustCompile(`^([\w.-]+)(?::(\d+))?(?:/([\w-]*)(?:;.*)?)?$`)

	errJDBCLogin = errors.New("this driver takes no user:password@ in its URL, and would read it as the host")
	errJDBCQuery = errors.New("the URL has a % that starts no escape, so the driver refuses it")
)

func isJDBC(text string) bool { return strings.HasPrefix(strings.ToLower(text), "jdbc:") }

// JDBC returns where a Java service's URL leads, as far as that is plain. Its
// error says that the service's driver would misread the URL.
func JDBC(text string) (frame.Endpoint, error) {
	match := jdbcURL.FindStringSubmatch(text)
	if match == nil {
		return frame.Endpoint{}, nil
	}
	driver, rest := strings.ToLower(match[1]), match[2]
	location, query, _ := strings.Cut(rest, "?")
	// An @ anywhere but in a parameter's value ends a login.
	head, _, _ := strings.Cut(query, "=")
	if strings.Contains(location+head, "@") {
		if driver == "mysql" {
			_, err := cutLogin(encodeLoginParameters("mysql://"+rest), "/?#")
			return frame.Endpoint{}, err
		}
		return frame.Endpoint{}, errJDBCLogin
	}
	if _, err := url.PathUnescape(query); err != nil && driver != "mariadb" {
		return frame.Endpoint{}, errJDBCQuery
	}
	place := jdbcLocation.FindStringSubmatch(location)
	if place == nil {
		return frame.Endpoint{}, nil
	}
	kind, port := frame.ServerMySQL, mysqlPort
	if driver == "postgresql" {
		kind, port = frame.ServerPostgres, postgresPort
	}
	return frame.Endpoint{Kind: kind, Address: place[1] + ":" + cmp.Or(place[2], port), Database: place[3]}, nil
}
