package address

import (
	"errors"
	"net/url"
	"regexp"
	"strings"
)

var (
	errParameters = errors.New("the connection string's parameters cannot be read; write ?name=value&name=value, " +
		"and percent-encode the special characters in each value")
	errAfterPassword = errors.New("it is unclear where the connection string's password ends; percent-encode it in a URL, " +
		"put it in single quotes among keywords, or make it the last parameter")
	errStrayPassword = errors.New("it has a password in another part, such as the database's name; " +
		"write user:password@host, and start any parameters with ?")
	errKeywords = errors.New(`the connection string cannot be read as name=value pairs; put a value that has spaces ` +
		`in single quotes, with \ before each ' or \ in it`)
	errJDBC = errors.New("a jdbc: address is for Java's drivers; leave out jdbc: and their parameters, " +
		"as in postgres://user:password@host:5432/database")

	parameterName = regexp.MustCompile(`^[a-zA-Z_][\w.-]*$`)
	// usualName matches the parameters that may follow a password which is not
	// quoted. Any other may be the rest of it, which a server's refusal would repeat.
	usualName = regexp.MustCompile(`^(?i:host|hostaddr|port|dbname|database|user|password|passfile|service|servicefile|options|role|` +
		`timezone|datestyle|search_path|client_encoding|application_name|channel_binding|require_auth|target_session_attrs|krbspn|krbsrvname|` +
		`tls|charset|collation|parseTime|loc|ssl|ssl[-_]?(mode|ca|cert|certmode|key|rootcert|password|sni|negotiation)|` +
		`(read|write|\w+_)?timeout|(pool|default_|allow)\w{4,}|\w+_(cache_capacity|protocol_version))$`)
	// loginParameter is a user or a password given as a parameter. An @ in it
	// cannot end a login if neither a port nor a path follows.
	loginParameter = regexp.MustCompile(`[?&](user|password)=[^&/:?]*`)
)

// parameter is one name and value, and the value as it was written.
type parameter struct{ name, value, written string }

func isSecret(name string) bool { return strings.HasSuffix(strings.ToLower(name), "password") }

// encodeLoginParameters percent-encodes the @ in ?user=me@example, which Azure's and Google's users have.
func encodeLoginParameters(text string) string {
	var out strings.Builder
	done := 0
	for _, span := range loginParameter.FindAllStringIndex(text, -1) {
		if end := span[1]; end == len(text) || text[end] == '&' {
			out.WriteString(text[done:span[0]] + strings.ReplaceAll(text[span[0]:end], "@", "%40"))
			done = end
		}
	}
	return out.String() + text[done:]
}

// parseQuery reads the parameters after a ?, in which a + is itself.
func parseQuery(query string) (parameters []parameter, err error) {
	afterPassword := false
	for pair := range strings.SplitSeq(query, "&") {
		name, written, found := strings.Cut(pair, "=")
		value, err := url.PathUnescape(written)
		switch {
		case afterPassword && !usualName.MatchString(name):
			return nil, errAfterPassword
		case pair == "":
			continue
		case !found || !parameterName.MatchString(name):
			return nil, errParameters
		case err != nil:
			return nil, errPercent
		}
		parameters = append(parameters, parameter{name, value, written})
		afterPassword = isSecret(name)
	}
	return parameters, nil
}

var (
	keywordStart = regexp.MustCompile(`^\s*[a-zA-Z_][\w.]*\s*=`)
	keywordPair  = regexp.MustCompile(`(?s)^([a-zA-Z_][\w.]*)[\s\v]*=[\s\v]*('(?:[^'\\]|\\.)*'|(?:[^\s\v'\\]|\\.)(?:[^\s\v\\]|\\.)*|$)(?:[\s\v]+|$)`)
	escape       = regexp.MustCompile(`(?s)\\(.)`)
	// lostBackslash finds one that escapes nothing. The driver would drop it.
	lostBackslash = regexp.MustCompile(`(?s)^(?:[^\\]|\\[\\'\s])*\\[^\\'\s]`)
)

// parseKeywords reads PostgreSQL's form host=db password='a b'.
func parseKeywords(text string) (parameters []parameter, err error) {
	for afterPassword := false; text != ""; {
		match := keywordPair.FindStringSubmatch(text)
		if match == nil {
			return nil, errKeywords
		}
		name, written := match[1], match[2]
		value, quoted := strings.CutPrefix(written, "'")
		if quoted {
			value = strings.TrimSuffix(value, "'")
		}
		switch {
		case afterPassword && !usualName.MatchString(name):
			return nil, errAfterPassword
		case isSecret(name) && lostBackslash.MatchString(value):
			return nil, errKeywords
		}
		parameters = append(parameters, parameter{name, escape.ReplaceAllString(value, "$1"), written})
		text = text[len(match[0]):]
		afterPassword = isSecret(name) && !quoted
	}
	return parameters, nil
}
