package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"strconv"
	"sync"
	"syscall"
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

func address(port int) string { return net.JoinHostPort(loopback, strconv.Itoa(port)) }

// recipe is what differs between kinds of server.
type recipe struct {
	name        string
	refusesRoot bool
	// files are written into its directory, by name. Then prepare runs once, before the first start. It may be nil.
	files   map[string]string
	prepare func(context.Context, *cleaner) error
	command func(dir workdir, port int) ([]string, error)
	// ready is what the server logs once it takes requests.
	ready string
	// stop is SIGTERM, and crash SIGKILL, unless set.
	stop, crash syscall.Signal
}

// Server is what every private server can do. It is safe for concurrent use.
type Server struct {
	recipe recipe
	port   int

	mu      sync.Mutex
	cleaner *cleaner // nil once closed
	process *process
}

// launch starts a server of one of the kinds that embed Server.
func launch[Kind ~struct{ *Server }](ctx context.Context, r recipe) (*Kind, error) {
	r.stop = cmp.Or(r.stop, syscall.SIGTERM)
	r.crash = cmp.Or(r.crash, syscall.SIGKILL)
	s := &Server{recipe: r}
	if err := s.create(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("start %s: %w", r.name, err), s.Close())
	}
	return &Kind{s}, nil
}

// create prepares the files, and tries one port after another until it stops losing them to other processes.
func (s *Server) create(ctx context.Context) error {
	dir, err := newWorkdir(s.recipe.name, s.recipe.refusesRoot)
	if err != nil {
		return err
	}
	s.cleaner, err = startCleaner(dir, s.recipe.crash)
	if err != nil {
		return errors.Join(err, os.Remove(dir.path))
	}
	for name, text := range s.recipe.files {
		if err := dir.write(name, text); err != nil {
			return err
		}
	}
	if s.recipe.prepare != nil {
		if err := s.recipe.prepare(ctx, s.cleaner); err != nil {
			return err
		}
	}
	for range portAttempts {
		s.port = firstPort + rand.IntN(portCount)
		if err := s.start(ctx); !errors.Is(err, errPortTaken) {
			return err
		}
	}
	return errors.New("found no free loopback port")
}

func (s *Server) start(ctx context.Context) error {
	argv, err := s.recipe.command(s.cleaner.dir, s.port)
	if err != nil {
		return err
	}
	p, err := s.cleaner.spawn(argv)
	if err != nil {
		return err
	}
	if err := p.awaitLog(ctx, s.recipe.ready); err != nil {
		return errors.Join(err, p.end(s.recipe.crash))
	}
	s.process = p
	return nil
}

// Addr is the server's host:port. It never changes.
func (s *Server) Addr() string { return address(s.port) }

// Start brings the server back after Stop or Kill, on the same port and with the
// same data. The context bounds the start, not the server's life.
func (s *Server) Start(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cleaner == nil {
		return fmt.Errorf("start %s: it has been closed", s.recipe.name)
	}
	if s.process.running() {
		return nil
	}
	if err := s.start(ctx); err != nil {
		return fmt.Errorf("start %s again on %s: %w", s.recipe.name, s.Addr(), err)
	}
	return nil
}

// Stop shuts the server down in good order, and waits until it has gone.
func (s *Server) Stop() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.process.end(s.recipe.stop)
}

// Kill ends the server as a crash would: what it has not written is lost.
func (s *Server) Kill() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.process.end(s.recipe.crash)
}

// Close ends the server for good, and removes its data.
func (s *Server) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cleaner == nil {
		return nil
	}
	err := errors.Join(s.process.end(s.recipe.crash), s.cleaner.close()) // nothing is worth saving
	s.cleaner = nil
	return err
}
