package address_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/poolwatch/poolwatch/internal/address"
	"github.com/poolwatch/poolwatch/internal/frame"
)

func TestABrokersAddressIsReadWholeAndNamedWithoutItsLogin(t *testing.T) {
	for text, want := range map[string]address.Broker{
		"kafka://b,a:9000,[::1]\n": {Kind: frame.BrokerKafka, Name: "kafka://[::1]:9092,a:9000,b:9092", Hosts: []string{"b:9092", "a:9000", "[::1]:9092"}},
		"KAFKA://ann:p%2Fw,@d@a/?sasl=PLAIN&results=paid": {
			Kind: frame.BrokerKafka, Name: "kafka://a:9092", Hosts: []string{"a:9092"}, User: "ann", Password: "p/w,@d", SASL: "plain", Results: "paid",
		},
		"amqp://ann:pw@a/shop": {Kind: frame.BrokerRabbitMQ, Name: "amqp://a:5672/shop", Hosts: []string{"a:5672"}, User: "ann", Password: "pw", VirtualHost: "shop"},
		"amqp://a/%2F":         {Kind: frame.BrokerRabbitMQ, Name: "amqp://a:5672", Hosts: []string{"a:5672"}, VirtualHost: "/"},
	} {
		got, err := address.ParseBroker(text)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%q: %v (-want +got):\n%s", text, err, diff)
		}
	}
	for _, text := range []string{"amqps://a", "kafka+tls://a"} {
		if got, err := address.ParseBroker(text); err != nil || got.TLS == nil || got.TLS.InsecureSkipVerify {
			t.Errorf("%q gives %+v, %v", text, got, err)
		}
	}
}

func TestABrokersAddressThatHasNoOneReadingIsRefusedWithoutBeingQuoted(t *testing.T) {
	for _, text := range []string{
		"hunter2", "http://ann:hunter2@a", "kafka://", "kafka://a,", "kafka://hunter2@a", "kafka://ann:hunter2", "kafka://a/hunter2",
		"amqp://ann:hunter2/x@a", "amqp://ann:hunter2?x@a", "amqp://ann:hunter2%@a", "amqp://a/password=hunter2", "amqp://a/b/hunter2",
		"amqp://a?password=hunter2", "amqp://ann:hunter2@a?sasl=plain", "kafka://a?sasl=plain", "kafka://ann:x@a?sasl=hunter2",
		"kafka://a?ca=hunter2", "amqps://a?ca=hunter2", "amqps://a?cert=hunter2", "kafka://a?results=hunter2!", "kafka://a?results=a&results=hunter2",
	} {
		if _, err := address.ParseBroker(text); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v", text, err)
		}
	}
}
