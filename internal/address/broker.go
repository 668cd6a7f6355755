package address

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// brokerScheme is what the start of a broker's URL says.
type brokerScheme struct {
	kind frame.BrokerKind
	port string
	tls  bool
}

var (
	brokerSchemes = map[string]brokerScheme{
		"kafka":     {frame.BrokerKafka, "9092", false},
		"kafka+tls": {frame.BrokerKafka, "9093", true},
		"amqp":      {frame.BrokerRabbitMQ, "5672", false},
		"amqps":     {frame.BrokerRabbitMQ, "5671", true},
	}
	saslMechanisms = []string{"scram-sha-512", "scram-sha-256", "plain"}
	// topicName suits both brokers.
	topicName = regexp.MustCompile(`^[a-zA-Z0-9][\w.-]{0,199}$`)

	errBrokerScheme    = errors.New("it does not start with kafka://, kafka+tls://, amqp:// or amqps://")
	errBrokerLogin     = errors.New("its login must be user:password@")
	errBrokerPath      = errors.New("only RabbitMQ's virtual host may follow its hosts, with any / in it as %2F")
	errBrokerParameter = errors.New("its parameters can be results, ca, cert and key, and for Kafka sasl, each with one value")
	errBrokerSASL      = errors.New("sasl needs user:password@, and is scram-sha-512, scram-sha-256 or plain")
	errBrokerResults   = errors.New("results must be a name of letters, digits, dots, - and _")
	errBrokerNoTLS     = errors.New("ca, cert and key need TLS; write kafka+tls:// or amqps://")
)

// Broker is where a message broker is, and how to log in.
type Broker struct {
	Kind frame.BrokerKind
	// Name has no secret in it.
	Name  string
	Hosts []string
	// User is empty for no login. SASL is Kafka's mechanism, and VirtualHost RabbitMQ's.
	User, Password    string
	SASL, VirtualHost string
	TLS               *tls.Config // nil for none
	// Results is the topic for results, or empty for the default.
	Results string
}

// BrokerKind says which broker text is meant for.
func BrokerKind(text string) (frame.BrokerKind, error) {
	scheme, known := brokerSchemes[schemeOf(text)]
	if !known {
		return "", errBrokerScheme
	}
	return scheme.kind, nil
}

// ParseBroker reads SCHEME://[user:password@]host[:port][,host…][/vhost][?parameters].
func ParseBroker(text string) (Broker, error) {
	text, err := trimmed(text)
	if err != nil {
		return Broker{}, err
	}
	scheme, known := brokerSchemes[schemeOf(text)]
	if !known {
		return Broker{}, errBrokerScheme
	}
	p, err := cutLogin(text, "/?#")
	if err != nil {
		return Broker{}, err
	}
	b := Broker{Kind: scheme.kind, User: p.user.Username()}
	b.Password, _ = p.user.Password()
	if p.user != nil && (b.User == "" || b.Password == "") {
		return Broker{}, errBrokerLogin
	}
	location, query, _ := strings.Cut(p.rest, "?")
	hosts, path, _ := strings.Cut(location, "/")
	for host := range strings.SplitSeq(hosts, ",") {
		u := url.URL{Host: host}
		if u.Hostname() == "" || !isHost(u.Hostname()) || !isPort(u.Port()) {
			return Broker{}, errHost
		}
		b.Hosts = append(b.Hosts, net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), scheme.port)))
	}
	b.VirtualHost, err = url.PathUnescape(path)
	if err != nil || strings.ContainsAny(path, "/#") || HasPassword(b.VirtualHost) || path != "" && b.Kind == frame.BrokerKafka {
		return Broker{}, errBrokerPath
	}
	b.Name = p.scheme + "://" + strings.Join(slices.Sorted(slices.Values(b.Hosts)), ",")
	if path != "" && b.VirtualHost != "/" {
		b.Name += "/" + url.PathEscape(b.VirtualHost)
	}
	if err := b.setParameters(query, scheme.tls); err != nil {
		return Broker{}, err
	}
	return b, nil
}

func (b *Broker) setParameters(query string, encrypted bool) error {
	parameters, err := parseQuery(query)
	if err != nil {
		return err
	}
	var ca, cert, key string
	places := map[string]*string{"results": &b.Results, "ca": &ca, "cert": &cert, "key": &key}
	if b.Kind == frame.BrokerKafka {
		places["sasl"] = &b.SASL
	}
	for _, p := range parameters {
		place := places[p.name]
		if place == nil || *place != "" || p.value == "" {
			return errBrokerParameter
		}
		*place = p.value
	}
	b.SASL = strings.ToLower(b.SASL)
	switch {
	case b.SASL != "" && (b.User == "" || !slices.Contains(saslMechanisms, b.SASL)):
		return errBrokerSASL
	case b.Results != "" && !topicName.MatchString(b.Results):
		return errBrokerResults
	case encrypted:
		b.TLS, err = brokerTLS(ca, cert, key)
	case ca+cert+key != "":
		return errBrokerNoTLS
	}
	return err
}

// brokerTLS always verifies the server, by the system's authorities unless ca names others.
func brokerTLS(ca, cert, key string) (*tls.Config, error) {
	config := new(tls.Config)
	if ca != "" {
		config.RootCAs = x509.NewCertPool()
		if pem, err := os.ReadFile(ca); err != nil || !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, errors.New("ca must name a readable file of certificates in PEM")
		}
	}
	if cert != "" || key != "" {
		pair, err := tls.LoadX509KeyPair(cert, key)
		if err != nil {
			return nil, errors.New("cert and key must name readable files in PEM, with a certificate and its key")
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
