// Package broker is what the sale asks of a message broker. The packages kafka and
// rabbitmq provide it, and a program links only the client that it imports:
//
//	b, err := kafka.New("kafka://kafka-1:9092,kafka-2:9092")
//	…
//	sale, err := seckill.New(ctx, seckill.Config{Pool: pool, Redis: rdb, Broker: b})
//
// A consumer of the results needs only [Result].
package broker

import (
	"context"
	"time"
)

// Broker is a server that keeps messages. It holds no connection itself.
type Broker interface {
	// Info has no secret in it, and neither has any error.
	Info() Info
	Connect(ctx context.Context) (Conn, error)
	// Subscribe joins the consumers of a topic. One at a time gets the messages of
	// a key, in order, from the first that nobody has acknowledged.
	Subscribe(ctx context.Context, topic string) (Subscription, error)
}

// Info describes a Broker.
type Info struct {
	// Kind is "Kafka" or "RabbitMQ".
	Kind    string
	Address string
	// Results is the topic for results, or empty for DefaultResults.
	Results string
}

// Conn is safe for concurrent use. Its calls return when their context ends, and
// after any error it is fit only to be closed.
type Conn interface {
	Has(ctx context.Context, topic string) (bool, error)
	// Create makes a durable topic, unless it exists. Subscribe needs an ordered one.
	Create(ctx context.Context, topic string, ordered bool) error
	// Publish returns nil once the broker has confirmed every message. After an
	// error, any of them may still arrive.
	Publish(ctx context.Context, topic string, messages []Message) error
	Close()
}

// Message is a body, and the key among whose messages it keeps its order.
type Message struct {
	Key  string
	Body []byte
}

// MaxUnacknowledged is how many deliveries the sale holds at once.
const MaxUnacknowledged = 1024

// Subscription is one consumer. Receive and Acknowledge may run at the same time.
// After an error of either it is fit only to be closed.
type Subscription interface {
	// Receive waits for at least one delivery.
	Receive(ctx context.Context) ([]Delivery, error)
	// Acknowledge takes the oldest deliveries that it has not been given, in their order.
	// They may be delivered again all the same.
	Acknowledge(ctx context.Context, done []Delivery) error
	// Close hands whatever is not acknowledged to the next consumer.
	Close()
}

// Delivery is a message that a consumer holds.
type Delivery struct {
	Body []byte
	// Receipt is the Subscription's own.
	Receipt any
}

// DefaultResults is the topic to which results go.
const DefaultResults = "seckill.results"

// The statuses of a Result.
const (
	Completed = "COMPLETED" // the buyer has an order
	Failed    = "FAILED"    // the order is a dead letter, and the buyer keeps the unit
	Refunded  = "REFUNDED"  // the dead letter's unit is on sale again
)

// Result is what became of a buyer. A message of the results' topic is a JSON
// array of them, all of one product, which is the message's key.
type Result struct {
	// ID is the same each time that a result is published, and no other result of the database has it.
	ID        string `json:"id"`
	Status    string `json:"status"`
	ProductID string `json:"productId"`
	UserID    string `json:"userId"`
	// OrderID comes with Completed, and Reason with the others.
	OrderID string    `json:"orderId,omitempty"`
	Reason  string    `json:"reason,omitempty"`
	At      time.Time `json:"at"`
}
