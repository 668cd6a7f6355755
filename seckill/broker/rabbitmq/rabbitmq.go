// Package rabbitmq makes RabbitMQ a sale's queue of record. A topic is a fanout
// exchange, and a quorum queue of the same name.
package rabbitmq

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/poolwatch/poolwatch/internal/address"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/seckill/broker"
)

const (
	// A consumer that has missed a few heartbeats loses its messages to the next.
	heartbeatEvery = 2 * time.Second
	dialTimeout    = 2 * time.Second
	closeTimeout   = time.Second
)

// errLoginCutOff replaces the client's error, which blames the password for any connection that ends during the login.
var errLoginCutOff = errors.New("the connection ended during the login: the user or password is wrong, or RabbitMQ was too busy or stopping; its log says which")

type cluster struct {
	info broker.Info
	// at is a function so that printing a Broker shows no password.
	at func() address.Broker
}

// New reads amqp://[user:password@]host:5672[,host…][/vhost], or amqps://. The
// parameters are ca, cert and key (PEM files), and results (the exchange and its
// queue). It does not connect.
func New(url string) (broker.Broker, error) {
	at, err := address.ParseBroker(url)
	if err == nil && at.Kind != frame.BrokerRabbitMQ {
		err = errors.New("it does not start with amqp:// or amqps://")
	}
	if err != nil {
		return nil, fmt.Errorf("read RabbitMQ's address: %w", err)
	}
	return &cluster{
		info: broker.Info{Kind: string(at.Kind), Address: at.Name, Results: at.Results},
		at:   func() address.Broker { return at },
	}, nil
}

func (c *cluster) Info() broker.Info { return c.info }

// connection is one connection with one channel.
type connection struct {
	socket  net.Conn
	amqp    *amqp.Connection
	channel *amqp.Channel
}

// dial connects to the first host that answers.
func (c *cluster) dial(ctx context.Context) (conn *connection, err error) {
	at := c.at()
	for _, host := range at.Hosts {
		conn, err = dialHost(ctx, at, host)
		if err == nil {
			break
		}
	}
	return conn, err
}

func dialHost(ctx context.Context, at address.Broker, host string) (*connection, error) {
	socket, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", host)
	if err != nil {
		return nil, err
	}
	scheme, conn := "amqp://", &connection{socket: socket}
	if at.TLS != nil {
		scheme = "amqps://"
	}
	err = conn.within(ctx, func() (err error) {
		conn.amqp, err = amqp.DialConfig(scheme+host, amqp.Config{
			SASL:  []amqp.Authentication{&amqp.PlainAuth{Username: cmp.Or(at.User, "guest"), Password: cmp.Or(at.Password, "guest")}},
			Vhost: cmp.Or(at.VirtualHost, "/"), Heartbeat: heartbeatEvery, TLSClientConfig: at.TLS.Clone(),
			Dial: func(string, string) (net.Conn, error) { return socket, nil },
		})
		if errors.Is(err, amqp.ErrCredentials) {
			return errLoginCutOff
		}
		if err == nil {
			conn.channel, err = conn.amqp.Channel()
		}
		return err
	})
	if err != nil {
		_ = socket.Close()
		return nil, err
	}
	return conn, nil
}

// within cuts the connection if ctx ends during call. The client has no other way to give up.
func (c *connection) within(ctx context.Context, call func() error) error {
	defer context.AfterFunc(ctx, func() { _ = c.socket.Close() })()
	err := call()
	if err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	return nil
}

func (c *connection) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	_ = c.within(ctx, c.amqp.Close)
	_ = c.socket.Close()
}
