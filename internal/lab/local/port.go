package local

import (
	"errors"
	"math/rand/v2"
	"net"
	"strconv"
)

const (
	loopback = "127.0.0.1"
	// These ports, and Redis Cluster's bus 10,000 above them, lie below the range
	// that the kernel gives to outgoing connections, so none of those takes the
	// port of a server that is stopped for a while.
	firstPort = 12_000
	portCount = 10_000
	// portAttempts bounds the search for a port that is free.
	portAttempts = 20
)

var errPortTaken = errors.New("its port is in use")

func randomPort() int { return firstPort + rand.IntN(portCount) }

func address(port int) string { return net.JoinHostPort(loopback, strconv.Itoa(port)) }

// onFreePort calls start with one port after another until it stops losing
// them to other processes.
func onFreePort(pick func() int, start func(port int) error) error {
	for range portAttempts {
		if err := start(pick()); !errors.Is(err, errPortTaken) {
			return err
		}
	}
	return errors.New("found no free loopback port")
}
