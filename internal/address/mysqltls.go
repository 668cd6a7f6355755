package address

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"os"
	"strings"

	"github.com/go-sql-driver/mysql"
)

// tlsMode is MySQL's ssl-mode, weakest first. Zero means that none was given.
type tlsMode int

const (
	tlsDisabled tlsMode = iota + 1
	tlsPreferred
	tlsRequired
	tlsVerifyCA
	tlsVerifyIdentity
)

var (
	// sslModes has MariaDB's and PostgreSQL's words too, without their - or _.
	sslModes = map[string]tlsMode{
		"disabled": tlsDisabled, "disable": tlsDisabled, "preferred": tlsPreferred, "prefer": tlsPreferred,
		"required": tlsRequired, "require": tlsRequired, "trust": tlsRequired,
		"verifyca": tlsVerifyCA, "verifyidentity": tlsVerifyIdentity, "verifyfull": tlsVerifyIdentity,
	}
	// driverModes are the values of go-sql-driver's own tls parameter.
	driverModes = map[string]tlsMode{
		"false": tlsDisabled, "0": tlsDisabled, "preferred": tlsPreferred, "skipverify": tlsRequired, "true": tlsVerifyIdentity, "1": tlsVerifyIdentity,
	}
	withoutSeparators = strings.NewReplacer("-", "", "_", "")

	errTLSMode = errors.New("the connection string's TLS parameters cannot be read; write one ssl-mode, which is DISABLED, PREFERRED, " +
		"REQUIRED, VERIFY_CA or VERIFY_IDENTITY, and name any files with ssl-ca, ssl-cert and ssl-key")
)

// mysqlTLS is what a connection string says of TLS.
type mysqlTLS struct {
	mode          tlsMode
	ca, cert, key string
}

func (t *mysqlTLS) set(name, value string) error {
	switch withoutSeparators.Replace(name) {
	case "sslmode":
		return t.setMode(sslModes, value)
	case "tls":
		return t.setMode(driverModes, value)
	case "sslca":
		t.ca = value
	case "sslcert":
		t.cert = value
	case "sslkey":
		t.key = value
	default:
		return errTLSMode
	}
	return nil
}

func (t *mysqlTLS) setMode(modes map[string]tlsMode, value string) error {
	mode, known := modes[withoutSeparators.Replace(strings.ToLower(value))]
	if !known || cmp.Or(t.mode, mode) != mode {
		return errTLSMode
	}
	t.mode = mode
	return nil
}

func (t *mysqlTLS) apply(config *mysql.Config, host string, byDefault tlsMode) error {
	mode := cmp.Or(t.mode, byDefault)
	if t.ca != "" && t.mode != tlsDisabled {
		// Whoever names an authority means it to be used.
		mode = max(mode, tlsVerifyCA)
	}
	if mode == tlsDisabled {
		return nil
	}
	config.TLS = &tls.Config{ServerName: host, InsecureSkipVerify: mode != tlsVerifyIdentity}
	config.AllowFallbackToPlaintext = config.AllowFallbackToPlaintext || mode == tlsPreferred
	if t.ca != "" {
		config.TLS.RootCAs = x509.NewCertPool()
		if pem, err := os.ReadFile(t.ca); err != nil || !config.TLS.RootCAs.AppendCertsFromPEM(pem) {
			return errors.New("ssl-ca must name a readable file of certificates in PEM")
		}
	}
	if t.cert != "" || t.key != "" {
		pair, err := tls.LoadX509KeyPair(t.cert, t.key)
		if err != nil {
			return errors.New("ssl-cert and ssl-key must name readable files in PEM, with a certificate and its key")
		}
		config.TLS.Certificates = []tls.Certificate{pair}
	}
	if mode == tlsVerifyCA {
		config.TLS.VerifyConnection = verifyChain(config.TLS.RootCAs)
	}
	return nil
}

// verifyChain checks who signed the server's certificate, and not whose name is in it.
func verifyChain(roots *x509.CertPool) func(tls.ConnectionState) error {
	return func(state tls.ConnectionState) error {
		options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
		for _, certificate := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(certificate)
		}
		_, err := state.PeerCertificates[0].Verify(options)
		return err
	}
}
