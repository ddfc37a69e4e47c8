package broker

import (
	"errors"
	"net"
	"sync"

	"github.com/nats-io/nats-server/v2/server"
)

// localConns tracks Allot's in-process connections, across restarts of the NATS server.
//
// A stream delivers an atomic batch before writing it. So a failed write closes these connections at
// once. Otherwise the processor could decide inputs that a restart will not find.
type localConns struct {
	mu     sync.Mutex
	server *server.Server
	conns  []net.Conn
	cause  error
}

// InProcessConn is called by a connection each time that it connects.
func (l *localConns) InProcessConn() (net.Conn, error) {
	l.mu.Lock()
	s := l.server
	l.mu.Unlock()
	if s == nil {
		return nil, errDown
	}
	// The lock is not held here, since the server holds its own when it reports a write error.
	conn, err := s.InProcessConn()
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.server != s || l.cause != nil {
		return nil, errors.Join(errDown, conn.Close())
	}
	l.conns = append(l.conns, conn)
	return conn, nil
}

var errDown = errors.New("the broker is down")

// setServer directs new connections to s. With nil, they fail.
func (l *localConns) setServer(s *server.Server) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.cause == nil {
		l.server = s
	}
}

func (l *localConns) fail(cause error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, conn := range l.conns {
		_ = conn.Close() // closing a pipe cannot fail
	}
	l.server, l.conns = nil, nil
	if l.cause == nil {
		l.cause = cause
	}
}

func (l *localConns) failure() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.cause
}

func (l *localConns) clearFailure() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cause = nil
}
