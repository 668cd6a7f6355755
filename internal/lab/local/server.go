package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
)

var errExited = errors.New("it exited")

// recipe is what differs between kinds of server.
type recipe struct {
	name        string
	dir         string
	refusesRoot bool
	// prepare runs once, before the first start. It may be nil.
	prepare func(context.Context, *janitor) error
	command func(dir workdir, port int) ([]string, error)
	// ready is what the server logs once it takes requests.
	ready       string
	stop, crash syscall.Signal
}

// Server is what every private server can do. It is safe for concurrent use.
type Server struct {
	recipe recipe
	port   int

	mu      sync.Mutex
	janitor *janitor // nil once closed
	process *process
}

func launch(ctx context.Context, r recipe) (*Server, error) {
	dir, err := newWorkdir(r.name, r.dir, r.refusesRoot)
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", r.name, err)
	}
	s := &Server{recipe: r}
	if s.janitor, err = startJanitor(dir, r.crash); err != nil {
		if dir.temporary {
			err = errors.Join(err, os.Remove(dir.path))
		}
		return nil, fmt.Errorf("start %s: %w", r.name, err)
	}
	if r.prepare != nil {
		err = r.prepare(ctx, s.janitor)
	}
	if err == nil {
		err = onFreePort(randomPort, func(port int) error {
			s.port = port
			return s.start(ctx)
		})
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start %s: %w", r.name, err), s.Close())
	}
	return s, nil
}

func (s *Server) start(ctx context.Context) error {
	argv, err := s.recipe.command(s.janitor.dir, s.port)
	if err != nil {
		return err
	}
	p, err := s.janitor.spawn(argv)
	if err != nil {
		return err
	}
	if err := p.awaitLog(ctx, s.recipe.ready); err != nil {
		p.end(s.recipe.crash)
		return err
	}
	s.process = p
	return nil
}

// Addr is the server's host:port. It never changes.
func (s *Server) Addr() string { return address(s.port) }

// PID is the id of the server's process, or of its last one while it is stopped.
func (s *Server) PID() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.process.pid
}

// Start brings the server back after Stop or Kill, on the same port and with the
// same data. The context bounds the start, not the server's life.
func (s *Server) Start(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.janitor == nil {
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
	return s.end(s.recipe.stop)
}

// Kill ends the server as a crash would: what it has not written is lost.
func (s *Server) Kill() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.end(s.recipe.crash)
}

// Close ends the server for good, and removes its data unless that is in a Dir.
func (s *Server) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.janitor == nil {
		return nil
	}
	signal := s.recipe.stop
	if s.janitor.dir.temporary {
		signal = s.recipe.crash // nothing is worth saving
	}
	err := errors.Join(s.end(signal), s.janitor.dismiss())
	s.janitor = nil
	return err
}

func (s *Server) end(signal syscall.Signal) error {
	if s.process != nil && !s.process.end(signal) {
		return fmt.Errorf("%s did not stop within %s, and was killed", s.recipe.name, stopLimit)
	}
	return nil
}
