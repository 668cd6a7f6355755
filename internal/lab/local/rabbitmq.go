package local

import (
	"context"
	"fmt"
	"strconv"
)

// Debian's rabbitmq-server on PATH is a wrapper that turns to the system's own account and files.
const debianRabbitMQ = "/usr/lib/rabbitmq/bin/rabbitmq-server"

var rabbitMQProgram = program{names: []string{debianRabbitMQ, "rabbitmq-server"}, apt: "rabbitmq-server", mac: "brew install rabbitmq"}

// RabbitMQOptions configure StartRabbitMQ. The zero value works.
type RabbitMQOptions struct{ BrokerSecurity }

// RabbitMQ is a private RabbitMQ node.
type RabbitMQ struct{ *Server }

const rabbitMQSecurity = `listeners.tcp = none
listeners.ssl.only = %s
ssl_options.cacertfile = authority.pem
ssl_options.certfile = certificate.pem
ssl_options.keyfile = key.pem
ssl_options.verify = verify_peer
ssl_options.fail_if_no_peer_cert = true
default_user = %s
default_pass = %s
`

// withPortMapper gives the node a port mapper of its own, in its process group.
// Erlang's would listen on every address, and stay.
const withPortMapper = `epmd & trap 'kill $!' EXIT; trap : TERM; "$0"`

// StartRabbitMQ starts a node and waits until it takes connections, which takes several seconds.
func StartRabbitMQ(ctx context.Context, opts RabbitMQOptions) (*RabbitMQ, error) {
	path, err := rabbitMQProgram.find()
	if err != nil {
		return nil, err
	}
	return launch[RabbitMQ](ctx, recipe{
		name:  "rabbitmq",
		files: map[string]string{"authority.pem": opts.Authority, "certificate.pem": opts.Certificate, "key.pem": opts.Key, "plugins": "[].", "env.conf": ""},
		command: func(dir workdir, port int) ([]string, error) {
			settings := "listeners.tcp.only = " + address(port) + "\n"
			if opts.User != "" {
				settings = fmt.Sprintf(rabbitMQSecurity, address(port), opts.User, opts.Password)
			}
			argv := []string{
				"env", "RABBITMQ_NODENAME=rabbit@localhost", "RABBITMQ_LOGS=-", "RABBITMQ_LOG_BASE=" + dir.path,
				"RABBITMQ_MNESIA_BASE=" + dir.file("data"), "RABBITMQ_ENABLED_PLUGINS_FILE=" + dir.file("plugins"),
				"RABBITMQ_CONFIG_FILE=" + dir.file("rabbitmq.conf"), "RABBITMQ_CONF_ENV_FILE=" + dir.file("env.conf"),
				"RABBITMQ_ADVANCED_CONFIG_FILE=" + dir.file("advanced.config"), "RABBITMQ_CONFIG_FILES=" + dir.file("conf.d"),
				"RABBITMQ_DIST_PORT=" + strconv.Itoa(port+portCount),
				"ERL_EPMD_ADDRESS=" + loopback, "ERL_EPMD_PORT=" + strconv.Itoa(port+portCount+1),
				// Schedulers that spin while they wait would take a small machine from everything else.
				"ERL_FLAGS=-start_epmd false -kernel inet_dist_use_interface {127,0,0,1} +sbwt none +sbwtdcpu none +sbwtdio none",
				"LC_ALL=C.UTF-8", "/bin/sh", "-c", withPortMapper, path,
			}
			return argv, dir.write("rabbitmq.conf", settings)
		},
		ready: "Server startup complete",
	})
}

// URL is the node's amqp:// URL, without any login.
func (r *RabbitMQ) URL() string { return "amqp://" + r.Addr() }
