package local

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"path/filepath"
	"slices"
)

var javaProgram = program{names: []string{"java"}, dirs: []string{"/opt/homebrew/opt/openjdk/bin"}, apt: "default-jre-headless", mac: "brew install openjdk"}

// BrokerSecurity makes a private broker ask for TLS and a login. The zero value asks for neither.
type BrokerSecurity struct {
	User, Password string
	// These are PEM. The Authority has signed the Certificate, and must have signed a client's.
	Authority, Certificate, Key string
}

// KafkaOptions configure StartKafka.
type KafkaOptions struct {
	// Jars is a directory with Kafka's broker and its dependencies.
	Jars string
	BrokerSecurity
}

// Kafka is a private Kafka broker that is its own controller.
type Kafka struct{ *Server }

const kafkaSettings = `process.roles=broker,controller
node.id=1
log.dirs=data
listeners=CLIENT://%[1]s,CONTROLLER://%[2]s
advertised.listeners=CLIENT://%[1]s
controller.quorum.voters=1@%[2]s
controller.listener.names=CONTROLLER
inter.broker.listener.name=CLIENT
listener.security.protocol.map=CLIENT:%[3]s,CONTROLLER:PLAINTEXT
auto.create.topics.enable=false
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
group.initial.rebalance.delay.ms=0
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=4000
log.index.size.max.bytes=65536
log.cleaner.enable=false
`

const kafkaSecurity = `sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
sasl.mechanism.inter.broker.protocol=PLAIN
listener.name.client.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required username="%[1]s" password="%[2]s" user_%[1]s="%[2]s";
listener.name.client.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.client.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.client.ssl.client.auth=required
ssl.keystore.type=PEM
ssl.keystore.location=identity.pem
ssl.truststore.type=PEM
ssl.truststore.location=authority.pem
`

// StartKafka starts a broker and waits until it takes requests, which takes several seconds.
func StartKafka(ctx context.Context, opts KafkaOptions) (*Kafka, error) {
	path, err := javaProgram.find()
	if err != nil {
		return nil, err
	}
	// The quick compiler alone starts in half the time.
	java := []string{path, "-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Djava.io.tmpdir=.", "-cp", filepath.Join(opts.Jars, "*")}
	id := make([]byte, 16)
	_, _ = rand.Read(id[1:])
	format := []string{"kafka.tools.StorageTool", "format", "--config", "server.properties", "--cluster-id", base64.RawURLEncoding.EncodeToString(id)}
	var protocol, security string
	if opts.User != "" {
		protocol, security = "SASL_SSL", fmt.Sprintf(kafkaSecurity, opts.User, opts.Password)
		for _, mechanism := range []string{"SCRAM-SHA-256", "SCRAM-SHA-512"} {
			format = append(format, "--add-scram", fmt.Sprintf("%s=[name=%s,password=%s]", mechanism, opts.User, opts.Password))
		}
	}
	configure := func(dir workdir, port int) error {
		return dir.write("server.properties", fmt.Sprintf(kafkaSettings, address(port), address(port+portCount), cmp.Or(protocol, "PLAINTEXT"))+security)
	}
	return launch[Kafka](ctx, recipe{
		name:  "kafka",
		files: map[string]string{"identity.pem": opts.Key + opts.Certificate, "authority.pem": opts.Authority},
		prepare: func(ctx context.Context, c *cleaner) error {
			if err := configure(c.dir, firstPort); err != nil {
				return err
			}
			return c.run(ctx, slices.Concat(java, format)...)
		},
		command: func(dir workdir, port int) ([]string, error) {
			return slices.Concat(java, []string{"kafka.Kafka", "server.properties"}), configure(dir, port)
		},
		ready: "Kafka Server started",
	})
}

// URL is the broker's kafka:// URL, without any login.
func (k *Kafka) URL() string { return "kafka://" + k.Addr() }
