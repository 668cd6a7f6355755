package address

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/poolwatch/poolwatch/internal/frame"
)

const postgresPort = "5432"

var (
	errNotPostgres = errors.New("it is neither a PostgreSQL URL nor its keywords; write postgres://user:password@host:5432/database, " +
		"or host=db user=shop password='…'")
	errPgxMisreads = errors.New("pgx would misread or refuse this connection string; start it with postgres:// in lower case, " +
		"and percent-encode the special characters of its user and password (@ as %40, ? as %3F, # as %23, a space as %20)")

	// keywordOfItsOwn tells keywords from other text with a = in it, for which pgx would dial its default host.
	keywordOfItsOwn = regexp.MustCompile(`^(host|hostaddr|port|dbname|database|user|password|service|sslmode|(?i:pool_\w+))$`)
	postgresServer  = regexp.MustCompile(`^(?:\[(.+)\]|([^:]*))(?::(.*))?$`)
)

// postgres is a connection string of either form.
type postgres struct {
	// values have the user, the host, the port and the database too, under their keywords.
	values map[string]string
	// forPgx is the same string in a form that pgx reads as it was read here.
	forPgx string
	// portable is set if every version of pgx reads the original so.
	portable bool
}

// Postgres reads a PostgreSQL connection string, which may have a pool's
// parameters. What it leaves out comes from the environment, as for psql.
func Postgres(text string) (*pgxpool.Config, error) {
	p, err := parsePostgres(text)
	if err != nil {
		return nil, err
	}
	config, err := pgxpool.ParseConfig(p.forPgx)
	if err != nil {
		return nil, p.explain(err)
	}
	return config, nil
}

// explain stands in for pgx's error, which quotes the string.
func (p postgres) explain(err error) error {
	for name := range p.values {
		if strings.HasPrefix(name, "pool_") && strings.Contains(err.Error(), "`: cannot parse "+name+" ") {
			return fmt.Errorf("%s has a value that cannot be read", name)
		}
	}
	return errors.New("one of the connection string's parameters has a wrong value, or names a file that cannot be read")
}

// PgxPool reads the connection string of another program's pgx pool: its parameters, and
// where it leads. It reads nothing of this machine's, and refuses a string that pgx would misread.
func PgxPool(text string) (map[string]string, frame.Endpoint, error) {
	p, err := parsePostgres(text)
	if err != nil {
		return nil, frame.Endpoint{}, err
	}
	if !p.portable {
		return nil, frame.Endpoint{}, errPgxMisreads
	}
	host, _, _ := strings.Cut(p.values["host"], ",")
	port, _, _ := strings.Cut(p.values["port"], ",")
	return p.values, frame.Endpoint{
		Kind: frame.ServerPostgres, Address: net.JoinHostPort(host, cmp.Or(port, postgresPort)), Database: p.values["dbname"], Role: p.values["user"],
	}, nil
}

func parsePostgres(text string) (p postgres, err error) {
	text, err = trimmed(text)
	switch scheme := schemeOf(text); {
	case err != nil:
	case isJDBC(text):
		err = errJDBC
	case scheme == "postgres" || scheme == "postgresql":
		p, err = parsePostgresURL(text)
	case keywordStart.MatchString(text):
		p, err = parsePostgresKeywords(text)
	default:
		err = errNotPostgres
	}
	if err != nil {
		return postgres{}, err
	}
	return p, p.check()
}

func parsePostgresKeywords(text string) (postgres, error) {
	parameters, err := parseKeywords(text)
	if err != nil {
		return postgres{}, err
	}
	isKeyword := func(p parameter) bool { return keywordOfItsOwn.MatchString(p.name) }
	miscased := func(p parameter) bool { return !isKeyword(p) && keywordOfItsOwn.MatchString(strings.ToLower(p.name)) }
	if slices.ContainsFunc(parameters, miscased) || !slices.ContainsFunc(parameters, isKeyword) {
		return postgres{}, errNotPostgres
	}
	p := postgres{values: map[string]string{}, forPgx: text, portable: true}
	p.set(parameters)
	return p, nil
}

func parsePostgresURL(text string) (postgres, error) {
	encoded := encodeLoginParameters(text)
	// As in libpq, a password may have a ? or a # if there is only one @.
	stops := "/"
	if strings.Count(encoded, "@") > 1 {
		stops = "/?#"
	}
	u, err := cutLogin(encoded, stops)
	if err != nil {
		return postgres{}, err
	}
	location, query, _ := strings.Cut(u.rest, "?")
	parameters, err := parseQuery(query)
	if err != nil {
		return postgres{}, err
	}
	if slices.ContainsFunc(parameters, func(p parameter) bool { return strings.ContainsAny(p.written, "= ") }) {
		return postgres{}, errParameters
	}
	// Without a path, pgx takes an @ in a parameter for the end of a login.
	takenForLogin := encoded != text && u.user == nil && !strings.Contains(location, "/")
	p := postgres{
		values: map[string]string{"user": u.user.Username()}, forPgx: "postgres://" + u.rest,
		portable: strings.HasPrefix(text, u.scheme) && !strings.ContainsAny(u.login, "@?# ") && !takenForLogin,
	}
	if u.user != nil {
		p.forPgx = "postgres://" + u.user.String() + "@" + u.rest
	}
	if err := p.setLocation(location); err != nil {
		return postgres{}, err
	}
	p.set(parameters)
	return p, nil
}

// setLocation reads host:port,host:port/database.
func (p postgres) setLocation(location string) error {
	servers, database, _ := strings.Cut(location, "/")
	var hosts, ports []string
	for server := range strings.SplitSeq(servers, ",") {
		match := postgresServer.FindStringSubmatch(server)
		if match == nil || strings.Contains(location, " ") {
			return errHost
		}
		hosts, ports = append(hosts, match[1]+match[2]), append(ports, match[3])
	}
	for name, written := range map[string]string{"host": strings.Join(hosts, ","), "port": strings.Join(ports, ","), "dbname": database} {
		value, err := url.PathUnescape(written)
		if err != nil {
			return errPercent
		}
		p.values[name] = value
	}
	return nil
}

func (p postgres) set(parameters []parameter) {
	for _, parameter := range parameters {
		if parameter.name == "database" {
			parameter.name = "dbname"
		}
		p.values[parameter.name] = parameter.value
	}
}

// check looks at the values that are dialled, or that logs and pages show.
func (p postgres) check() error {
	for name, value := range p.values {
		if !isSecret(name) && HasPassword(value) {
			return errStrayPassword
		}
	}
	for host := range strings.SplitSeq(p.values["host"], ",") {
		if isSocket := strings.HasPrefix(host, "/"); !isSocket && !isHost(host) {
			return errHost
		}
	}
	for port := range strings.SplitSeq(p.values["port"], ",") {
		if !isPort(port) {
			return errHost
		}
	}
	return nil
}
