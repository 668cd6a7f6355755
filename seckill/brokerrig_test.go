package seckill_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/lab/jvm"
	"github.com/poolwatch/poolwatch/internal/lab/local"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/seckill"
	"github.com/poolwatch/poolwatch/seckill/broker"
	"github.com/poolwatch/poolwatch/seckill/broker/kafka"
	"github.com/poolwatch/poolwatch/seckill/broker/rabbitmq"
	"github.com/poolwatch/poolwatch/seckill/internal/link"
	"github.com/poolwatch/poolwatch/seckill/internal/store"
)

var brokerKinds = []string{"kafka", "rabbitmq"}

// brokerServer is a private broker that several rigs share, each with its own topics.
type brokerServer struct {
	*local.Server
	url  string
	rigs atomic.Int64
	// up is held for writing while it is down, and for reading by whatever cannot start without it.
	up sync.RWMutex
}

func startBroker(tb testing.TB, kind string, security local.BrokerSecurity) *brokerServer {
	if kind == "kafka" {
		server := localtest.Kafka(tb, local.KafkaOptions{Jars: jvm.Built(tb, "java/kafka"), BrokerSecurity: security})
		return &brokerServer{Server: server.Server, url: server.URL()}
	}
	server := localtest.RabbitMQ(tb, local.RabbitMQOptions{BrokerSecurity: security})
	return &brokerServer{Server: server.Server, url: server.URL()}
}

func brokerAt(url string) broker.Broker {
	if strings.HasPrefix(url, "kafka") {
		return must(kafka.New(url))
	}
	return must(rabbitmq.New(url))
}

// with gives the rig's commands and instances a broker from now on.
func (r *rig) with(server *brokerServer) *rig {
	r.broker = server
	return r.withURL(fmt.Sprint(server.url, "?results=results.", server.rigs.Add(1)))
}

func (r *rig) withURL(url string) *rig {
	r.brokerURL = url
	r.Admin = r.WithBroker(brokerAt(url))
	return r
}

// needBroker keeps a shared broker from being killed until release is called.
func (r *rig) needBroker() (release func()) {
	if r.broker == nil {
		return func() {}
	}
	r.broker.up.RLock()
	return r.broker.up.RUnlock
}

// awaitTopics makes the rig's topics, if it has a broker. Open gives up within seconds,
// and a broker that has just started, and is asked for many at once, may take longer.
func (r *rig) awaitTopics() {
	r.Helper()
	if r.brokerURL != "" {
		tables := must(store.New(r.Context(), r.pool))
		localtest.Await(r, "the topics", func() (string, error) { return link.SetUp(r.Context(), brokerAt(r.brokerURL), tables) })
	}
}

func (r *rig) topic() string {
	return localtest.Await(r, "the topic's name", func() (topic string, err error) {
		const sql = "SELECT 'seckill.orders.' || broker FROM seckill_bindings WHERE product_id = $1"
		err = r.pool.QueryRow(r.Context(), sql, product).Scan(&topic)
		return topic, err
	})
}

// publish puts bodies in the orders' topic, behind the product's other messages.
func (r *rig) publish(bodies ...string) {
	r.Helper()
	var messages []broker.Message
	for _, body := range bodies {
		messages = append(messages, broker.Message{Key: product, Body: []byte(body)})
	}
	localtest.Await(r, "the broker to take a message", func() (struct{}, error) {
		ctx, cancel := context.WithTimeout(r.Context(), 10*time.Second)
		defer cancel()
		conn, err := brokerAt(r.brokerURL).Connect(ctx)
		if err != nil {
			return struct{}{}, err
		}
		defer conn.Close()
		return struct{}{}, conn.Publish(ctx, r.topic(), messages)
	})
}

// repeats returns a message for each reservation that has become an order or a failure.
func (r *rig) repeats() []string {
	const sql = `SELECT coalesce(array_agg(json_build_object('productId', product_id, 'epoch', epoch,
			'users', ARRAY[user_id], 'tickets', ARRAY[ticket], 'entries', ARRAY['1-1'])::text), '{}')
		FROM (SELECT product_id, epoch, ticket, user_id FROM seckill_failures
			UNION ALL (SELECT product_id, epoch, ticket, user_id FROM seckill_orders ORDER BY id DESC LIMIT 20)) written
		WHERE epoch IS NOT NULL`
	return localtest.Await(r, "the reservations", func() (bodies []string, err error) {
		err = r.pool.QueryRow(r.Context(), sql).Scan(&bodies)
		return bodies, err
	})
}

var malformed = []string{
	"", "\xff\x00", "null", `{"productId": "7", "epoch": 1, "users": ["forged"]}`,
	`{"productId": "7", "epoch": 1, "users": ["a\u0000"], "tickets": [1], "entries": ["1-1"]}`,
}

// awaitResults reads the results' topic until missing has nothing to say of them.
func (r *rig) awaitResults(missing func() error) {
	r.Helper()
	if r.results == nil {
		r.results = map[string]broker.Result{}
	}
	localtest.Await(r, "the results", func() (struct{}, error) {
		if err := r.readResults(missing); err != nil {
			return struct{}{}, fmt.Errorf("%w: %w", missing(), err)
		}
		return struct{}{}, nil
	})
}

func (r *rig) readResults(missing func() error) error {
	ctx, cancel := context.WithTimeout(r.Context(), 15*time.Second)
	defer cancel()
	b := brokerAt(r.brokerURL)
	sub, err := b.Subscribe(ctx, b.Info().Results)
	if err != nil {
		return err
	}
	defer sub.Close()
	for missing() != nil {
		deliveries, err := sub.Receive(ctx)
		if err != nil {
			return err
		}
		for _, d := range deliveries {
			var results []broker.Result
			r.ok(json.Unmarshal(d.Body, &results))
			for _, result := range results {
				earlier, seen := r.results[result.ID]
				earlier.At = result.At
				if seen && earlier != result {
					r.Errorf("one id has two results: %+v and %+v", earlier, result)
				}
				r.results[result.ID] = result
			}
		}
		if err := sub.Acknowledge(ctx, deliveries); err != nil {
			return err
		}
	}
	return nil
}

// resultsOf returns the results with a status that have been read, by buyer.
func (r *rig) resultsOf(status string) map[string]broker.Result {
	byBuyer := map[string]broker.Result{}
	for _, result := range r.results {
		if result.Status == status {
			byBuyer[result.UserID] = result
		}
	}
	return byBuyer
}

// toldTheTruth checks that every order has its result and every result its order, and that
// whoever was told QUEUING has an order or, if PostgreSQL refuses that, became a dead letter.
func (r *rig) toldTheTruth() {
	r.Helper()
	orders := r.orders()
	var letters []string
	for user, history := range r.told.byBuyer {
		for _, e := range history {
			switch {
			case e.Status != "QUEUING" || orders[user] != "":
			case strings.HasPrefix(user, "bad"):
				letters = append(letters, user)
			default:
				r.Fatalf("%s has no order; heard %s", user, retell(history))
			}
		}
	}
	r.awaitResults(func() error {
		completed, failed := r.resultsOf(broker.Completed), r.resultsOf(broker.Failed)
		for user, id := range orders {
			if completed[user].OrderID != id {
				return fmt.Errorf("order %s of %s has the result %+v", id, user, completed[user])
			}
		}
		for _, user := range letters {
			if failed[user].Reason == "" {
				return fmt.Errorf("%s has no order, and the result %+v", user, failed[user])
			}
		}
		return nil
	})
	for _, result := range r.results {
		if result.Status == broker.Completed && (orders[result.UserID] != result.OrderID || result.ProductID != product) {
			r.Errorf("the result %+v has no order", result)
		}
	}
	r.awaitBooks("the outbox to empty", func(b seckill.Books) bool { return b.Broker.ResultsWaiting == 0 })
}

// meddler is a real broker, with a say in what is published to the orders' topic.
type meddler struct {
	broker.Broker
	publish atomic.Pointer[func(send func() error) error]
}

type meddledConn struct {
	broker.Conn
	*meddler
}

func (m *meddler) Connect(ctx context.Context) (broker.Conn, error) {
	conn, err := m.Broker.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return meddledConn{conn, m}, nil
}

func (c meddledConn) Publish(ctx context.Context, topic string, messages []broker.Message) error {
	if meddle := c.publish.Load(); meddle != nil && strings.HasPrefix(topic, "seckill.orders.") {
		return (*meddle)(func() error { return c.Conn.Publish(context.WithoutCancel(ctx), topic, messages) })
	}
	return c.Conn.Publish(ctx, topic, messages)
}
