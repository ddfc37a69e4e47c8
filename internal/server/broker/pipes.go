package broker

import (
	"errors"
	"net"
	"sync"

	"github.com/nats-io/nats-server/v2/server"
)

// pipes are Allot's own connections, to whichever server is running.
//
// A stream delivers an atomic batch before it has written it. So when a write fails they are
// cut at once, or the processor could decide inputs that a restart will not find.
type pipes struct {
	mu     sync.Mutex
	server *server.Server
	ends   []net.Conn
	cause  error
}

// InProcessConn is called by a connection each time that it connects.
func (p *pipes) InProcessConn() (net.Conn, error) {
	p.mu.Lock()
	s := p.server
	p.mu.Unlock()
	if s == nil {
		return nil, errDown
	}
	// The lock is not held here, since the server holds its own when it reports a write error.
	end, err := s.InProcessConn()
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.server != s || p.cause != nil {
		return nil, errors.Join(errDown, end.Close())
	}
	p.ends = append(p.ends, end)
	return end, nil
}

var errDown = errors.New("the broker is down")

// open leads new connections to a server, or with nil to none.
func (p *pipes) open(s *server.Server) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.cause == nil {
		p.server = s
	}
}

func (p *pipes) cut(cause error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, end := range p.ends {
		_ = end.Close() // closing a pipe cannot fail
	}
	p.server, p.ends = nil, nil
	if p.cause == nil {
		p.cause = cause
	}
}

func (p *pipes) failure() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.cause
}

// forget clears the failure of a server that is gone.
func (p *pipes) forget() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cause = nil
}
