package address

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"regexp"
	"strings"

	"github.com/go-sql-driver/mysql"
)

const mysqlPort = "3306"

var (
	errNotMySQL = errors.New("this is not a MySQL connection string; write mysql://user:password@host:3306/database, " +
		"or user:password@tcp(host:3306)/database")
	errMySQLParameter = errors.New("one of the connection string's parameters has a value that the MySQL driver refuses")

	// driverForm is go-sql-driver's own, in which a password is written as it is.
	driverForm = regexp.MustCompile(`(?s)^(?:([^:]*)(?::(.*))?@)?(tcp[46]?|unix)\(([^()]*)\)/([^?]*)(?:\?(.*))?$`)
	driverHost = regexp.MustCompile(`(^|@)(tcp[46]?|unix)\(`)
)

// IsMySQL reports whether text is meant as MySQL's connection string, and not as PostgreSQL's.
func IsMySQL(text string) bool {
	switch schemeOf(text) {
	case "mysql", "mariadb":
		return true
	case "postgres", "postgresql":
		return false
	}
	return driverHost.MatchString(text) && !keywordStart.MatchString(text)
}

// MySQL reads a mysql:// or mariadb:// URL, or the driver's own form. Unless its
// parameters say otherwise, the connection uses TLS if the server offers it.
func MySQL(text string) (*mysql.Config, error) {
	text, err := trimmed(text)
	if err != nil {
		return nil, err
	}
	parse := parseDriverForm
	if scheme := schemeOf(text); scheme == "mysql" || scheme == "mariadb" {
		parse = parseMySQLURL
	}
	server, err := parse(text)
	if err != nil {
		return nil, err
	}
	return server.config()
}

// mysqlServer is what both forms say.
type mysqlServer struct{ user, password, network, address, database, query string }

func parseMySQLURL(text string) (mysqlServer, error) {
	u, err := parseURL(encodeLoginParameters(text))
	if err != nil {
		return mysqlServer{}, err
	}
	if strings.Contains(text, "#") {
		return mysqlServer{}, errUnclearLogin
	}
	password, _ := u.User.Password()
	return mysqlServer{u.User.Username(), password, "tcp", u.Host, strings.TrimPrefix(u.Path, "/"), u.RawQuery}, nil
}

func parseDriverForm(text string) (mysqlServer, error) {
	match := driverForm.FindStringSubmatch(text)
	if match == nil || isJDBC(text) || strings.Contains(match[5], "@") {
		return mysqlServer{}, errNotMySQL
	}
	database, err := url.PathUnescape(match[5])
	if err != nil {
		return mysqlServer{}, errPercent
	}
	return mysqlServer{match[1], match[2], match[3], match[4], database, match[6]}, nil
}

func (s mysqlServer) config() (*mysql.Config, error) {
	parameters, err := parseQuery(s.query)
	if err != nil {
		return nil, err
	}
	var encryption mysqlTLS
	var forDriver []string
	// The driver sends a parameter that it does not know to the server, as a SET statement.
	for _, p := range parameters {
		switch name := strings.ToLower(p.name); {
		case name == "user":
			s.user = p.value
		case name == "password":
			s.password = p.value
		case name == "strict": // The driver panics on it.
			err = errMySQLParameter
		case name == "tls" || strings.HasPrefix(name, "ssl") || strings.HasSuffix(name, "ssl"):
			err = encryption.set(name, p.value)
		case HasPassword(p.value):
			err = errStrayPassword
		default:
			forDriver = append(forDriver, p.name+"="+strings.ReplaceAll(p.written, "/", "%2F"))
		}
		if err != nil {
			return nil, err
		}
	}
	if HasPassword(s.database) || HasPassword(s.user) {
		return nil, errStrayPassword
	}
	config, err := mysql.ParseDSN("/?" + strings.Join(forDriver, "&"))
	if err != nil {
		return nil, errMySQLParameter
	}
	config.User, config.Passwd = s.user, s.password
	config.Net, config.Addr = s.network, s.address
	config.DBName = s.database
	if s.network == "unix" {
		// Nobody can listen in on a socket.
		return config, encryption.apply(config, "localhost", tlsDisabled)
	}
	server := url.URL{Host: s.address}
	if !isHost(server.Hostname()) || !isPort(server.Port()) {
		return nil, errHost
	}
	host := cmp.Or(server.Hostname(), "127.0.0.1")
	config.Addr = net.JoinHostPort(host, cmp.Or(server.Port(), mysqlPort))
	return config, encryption.apply(config, host, tlsPreferred)
}
