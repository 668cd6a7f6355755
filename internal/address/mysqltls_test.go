package address_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"database/sql"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/poolwatch/poolwatch/internal/address"
	"github.com/poolwatch/poolwatch/internal/collect/dbview"
	"github.com/poolwatch/poolwatch/internal/lab/local"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// authority signs certificates, and keeps them where a server that runs as another user can read them.
type authority struct {
	dir         string
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

func newAuthority(t *testing.T) *authority {
	a := &authority{dir: must(os.MkdirTemp("", "poolwatch-tls"))}
	t.Cleanup(func() { _ = os.RemoveAll(a.dir) })
	if err := os.Chmod(a.dir, 0o755); err != nil {
		t.Fatal(err)
	}
	a.issue(t, "ca", &x509.Certificate{IsCA: true, BasicConstraintsValid: true})
	return a
}

// issue writes name.pem and name.key. The first certificate is the authority's own.
func (a *authority) issue(t *testing.T, name string, template *x509.Certificate) {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template.Subject, template.NotBefore, template.NotAfter = pkix.Name{CommonName: name}, time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	if a.key == nil {
		a.certificate, a.key = template, key
	}
	for file, block := range map[string]*pem.Block{
		name + ".pem": {Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(rand.Reader, template, a.certificate, key.Public(), a.key))},
		name + ".key": {Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))},
	} {
		if err := os.WriteFile(a.file(file), pem.EncodeToMemory(block), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func (a *authority) file(name string) string { return filepath.Join(a.dir, name) }

func (a *authority) startMariaDB(t *testing.T, certificate *x509.Certificate) string {
	a.issue(t, "server", certificate)
	return localtest.MariaDB(t, local.MariaDBOptions{Settings: map[string]string{
		"ssl-ca": a.file("ca.pem"), "ssl-cert": a.file("server.pem"), "ssl-key": a.file("server.key"),
	}}).Addr()
}

// outcome is "TLS is on" or "plain" as the server sees the session, after the statements; or else the error.
func outcome(t *testing.T, dsn string, statements ...string) string {
	config, err := address.MySQL(dsn)
	if err != nil {
		return err.Error()
	}
	db := sql.OpenDB(must(mysql.NewConnector(config)))
	defer db.Close()
	for _, statement := range statements {
		must(db.ExecContext(t.Context(), statement))
	}
	var cipher string
	if err := db.QueryRowContext(t.Context(), "SHOW SESSION STATUS LIKE 'Ssl_cipher'").Scan(new(string), &cipher); err != nil {
		return err.Error()
	}
	if cipher == "" {
		return "plain"
	}
	return "TLS is on"
}

func TestMySQLIsReadOverTLSAsItsParametersSay(t *testing.T) {
	ours, stranger := newAuthority(t), newAuthority(t)
	named := ours.startMariaDB(t, &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}})
	misnamed := stranger.startMariaDB(t, &x509.Certificate{DNSNames: []string{"other.test"}})
	plain := localtest.MariaDB(t, local.MariaDBOptions{Settings: map[string]string{"ssl": "0"}}).Addr()
	const on, unoffered, unsigned = "TLS is on", "server does not support TLS", "unknown authority"
	ourCA, theirCA := "&ssl-ca="+ours.file("ca.pem"), "&ssl-ca="+stranger.file("ca.pem")
	for _, c := range []struct{ server, parameters, want string }{
		{named, "", on},
		{plain, "", "plain"},
		{named, "ssl-mode=DISABLED", "plain"},
		{named, "tls=false", "plain"},
		{named, "sslMode=PREFERRED", on},
		{plain, "tls=preferred", "plain"},
		{named, "ssl-mode=REQUIRED", on},
		{plain, "ssl-mode=REQUIRED", unoffered},
		{plain, "tls=skip-verify", unoffered},
		{misnamed, "ssl-mode=VERIFY_CA" + theirCA, on},
		{misnamed, "ssl-mode=VERIFY_CA" + ourCA, unsigned},
		{misnamed, "ssl-mode=VERIFY_IDENTITY" + theirCA, "IP SANs"},
		{named, "sslMode=verify_identity" + ourCA, on},
		{named, "tls=true", "x509"},
		{named, "tls=true" + ourCA, on},
		{named, theirCA, unsigned},
		{plain, ourCA, unoffered},
		{named, "ssl-ca=" + ours.file("missing"), "ssl-ca must name a readable file"},
	} {
		for _, dsn := range []string{"mysql://root@" + c.server + "/?" + c.parameters, "root@tcp(" + c.server + ")/?" + c.parameters} {
			if got := outcome(t, dsn); !strings.Contains(got, c.want) {
				t.Errorf("%s: %s, not %s", dsn, got, c.want)
			}
		}
	}

	ours.issue(t, "client", &x509.Certificate{})
	outcome(t, "mysql://root@"+named, "CREATE USER a IDENTIFIED BY 'p@ss é' REQUIRE SSL", "CREATE USER b REQUIRE X509", "GRANT PROCESS ON *.* TO a, b")
	for _, dsn := range []string{"mysql://a:p@ss é@" + named, "mysql://b@" + named + "?ssl-cert=" + ours.file("client.pem") + "&ssl-key=" + ours.file("client.key")} {
		if _, err := dbview.Once(t.Context(), dsn); err != nil {
			t.Errorf("%s: %v", dsn, err)
		}
	}
}
