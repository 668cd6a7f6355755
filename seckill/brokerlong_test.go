//go:build long

package seckill_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/poolwatch/poolwatch/internal/lab/local"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/seckill"
)

func TestASaleOutlastsTheLossOfAServerWithEitherBroker(t *testing.T) {
	startBrokers(t).run(t, []brokerCase{
		{"the topics are deleted", makesItsTopicsAgain},
		{"Redis is gone for good", movesToAnotherRedis},
		{"a consumer freezes", outlastsAFrozenConsumer},
		{"PostgreSQL is down", promisesNothingWithoutPostgres},
		{"repair", repairsThroughAnInstance},
	}...)
}

func (r *rig) deleteTopic(topic string) {
	if strings.HasPrefix(r.brokerURL, "kafka") {
		client := must(kgo.NewClient(kgo.SeedBrokers(r.broker.Addr())))
		defer client.Close()
		request := kmsg.NewPtrDeleteTopicsRequest()
		request.Topics = []kmsg.DeleteTopicsRequestTopic{{Topic: &topic}}
		must(request.RequestWith(r.Context(), client))
		return
	}
	conn := must(amqp.Dial(r.broker.url))
	defer conn.Close()
	must(must(conn.Channel()).QueueDelete(topic, false, false, false))
}

func makesItsTopicsAgain(r *rig, _ *brokerServer) {
	r.open(30)
	a, b := r.serve(seckill.Config{CommitWait: -1}), r.serve(seckill.Config{})
	r.buy(a, "first")
	r.toldTheTruth()
	release := r.lockOrders(writesWait)
	r.enqueue(a, "queued", 10)
	r.deleteTopic(r.topic())
	r.deleteTopic(brokerAt(r.brokerURL).Info().Results)
	release()
	r.keepsPromises(placesKept, a, b)
	r.toldTheTruth()
}

func movesToAnotherRedis(r *rig, _ *brokerServer) {
	r.open(30)
	before := r.spawn("--commit-wait", "0")
	r.buy(before.instance, "first")
	release := r.lockOrders(writesWait)
	r.enqueue(before.instance, "queued", 10)
	before.kill()
	r.ok(r.redis.Kill())
	next := localtest.Redis(r, forgetful)
	r.rdb, r.redisURL = r.connect(next), next.URL()
	r.Admin = must(seckill.NewAdmin(r.Context(), r.pool, r.rdb))
	after := r.spawn()
	after.awaitLog("abandon-queue")
	r.run("abandon-queue", 0, "is given up")
	release()
	r.keepsPromises(placesKept, after.instance)
	r.toldTheTruth()
}

func outlastsAFrozenConsumer(r *rig, _ *brokerServer) {
	r.open(30)
	frozen := r.spawn("--commit-wait", "0")
	r.buy(frozen.instance, "first")
	release := r.holdWrites()
	r.enqueue(frozen.instance, "queued", 10)
	frozen.freeze()
	next := r.spawn()
	r.ok(r.rdb.FlushAll(r.Context()).Err())
	release()
	r.keepsPromises(placesKept, next.instance)
	frozen.signal(syscall.SIGCONT)
	r.keepsPromises(placesKept, frozen.instance)
	r.toldTheTruth()
}

func promisesNothingWithoutPostgres(shared *rig, _ *brokerServer) {
	postgres := localtest.Postgres(shared.TB, local.PostgresOptions{})
	r := queueRigOn(shared.TB, postgres.DSN(), forgetful).with(shared.broker)
	r.open(30)
	sale := r.serve(seckill.Config{CommitWait: -1})
	r.buy(sale, "first")
	r.holdWrites()
	r.enqueue(sale, "queued", 5)
	r.ok(postgres.Stop())
	// Nothing shows that no rebuild has begun, which would leave this buyer's message out.
	r.expect(r.submit(sale, "during"), 503, "UNAVAILABLE")
	r.expect(r.status(sale, "queued4"), 200, "QUEUING")
	r.ok(postgres.Start(r.Context()))
	r.keepsPromises(placesKept, sale)
	r.toldTheTruth()
}

func repairsThroughAnInstance(r *rig, _ *brokerServer) {
	r.open(10)
	sale := r.serve(seckill.Config{})
	r.buy(sale, "first")
	r.ok(r.rdb.HSet(r.Context(), r.key("state"), "left", 3).Err())
	r.run("audit", 1, "do not balance")
	r.run("audit --repair", 0, "on sale 9", "The books balance")
	r.keepsPromises(placesKept, sale)
}

// certify returns an authority, and a certificate of its for loopback with the key.
func certify() (authority, certificate, key string) {
	signer, private := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	leaf := x509.Certificate{NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour)}
	root := leaf
	root.Subject, root.IsCA, root.BasicConstraintsValid, root.KeyUsage = pkix.Name{CommonName: "authority"}, true, true, x509.KeyUsageCertSign
	leaf.Subject, leaf.IPAddresses = pkix.Name{CommonName: "loopback"}, []net.IP{net.IPv4(127, 0, 0, 1)}
	encode := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	return encode("CERTIFICATE", must(x509.CreateCertificate(rand.Reader, &root, &root, signer.Public(), signer))),
		encode("CERTIFICATE", must(x509.CreateCertificate(rand.Reader, &leaf, &root, private.Public(), signer))),
		encode("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(private)))
}

func TestEitherBrokerTakesTLSAndALoginAndNoPasswordShows(t *testing.T) {
	const password = "hunter2@a/b?c"
	security := local.BrokerSecurity{User: "shop", Password: password}
	security.Authority, security.Certificate, security.Key = certify()
	dir := t.TempDir()
	ca, cert, key := filepath.Join(dir, "ca.pem"), filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")
	for path, text := range map[string]string{ca: security.Authority, cert: security.Certificate, key: security.Key} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for kind, scheme := range map[string]string{"kafka": "kafka+tls", "rabbitmq": "amqps"} {
		t.Run(kind, func(t *testing.T) {
			server := startBroker(t, kind, security)
			at := func(password, files string) string {
				return fmt.Sprintf("%s://%s@%s?results=paid%s", scheme, url.UserPassword("shop", password), server.Addr(), files)
			}
			identity := "&cert=" + cert + "&key=" + key
			right := at(password, "&ca="+ca+identity)
			r := queueRig(t)
			refusal := map[string]string{"kafka": "SASL", "rabbitmq": "the user or password is wrong"}[kind]
			shown := r.run("open --stock 9 --broker "+at("hunter2-wrong", "&ca="+ca+identity), 2, "reach ", server.Addr(), refusal) +
				r.run("open --stock 9 --broker "+at(password, identity), 2, "certificate") +
				r.run("serve --listen 127.0.0.1:0 --broker "+at(password, "&ca="+ca), 2, "reach ")
			t.Log(shown)
			r.withURL(right).open(9)
			if kind == "kafka" {
				r.run("open --stock 9 --broker "+right+"&sasl=plain", 0)
				r.run("open --stock 9 --broker "+right+"&sasl=scram-sha-256", 0)
			}
			sale := r.spawn("--admin-listen", "127.0.0.1:0")
			r.keepsPromises(placesKept, sale.instance)
			r.toldTheTruth()
			r.ok(server.Kill())
			sale.awaitLog("cannot reach the broker")
			for _, page := range []string{"/metrics", "/poolwatch/feed"} {
				response, err := client.Get(sale.logged("admin") + page)
				r.ok(err)
				shown += string(must(io.ReadAll(response.Body)))
				r.ok(response.Body.Close())
			}
			var stored string
			r.ok(r.pool.QueryRow(t.Context(), "SELECT string_agg(b::text, '') FROM seckill_brokers b").Scan(&stored))
			if all := shown + r.run("audit --json", 0) + sale.log.String() + stored; strings.Contains(all, "hunter2") {
				t.Errorf("the password shows in:\n%s", all)
			}
		})
	}
}
