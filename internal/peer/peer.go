// Package peer names the Unix user at the other end of a TCP connection within this machine.
package peer

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
)

// Advice is for those whom a broker turns away. NATS itself tells them only "Authorization Violation".
const Advice = "A server with no logins admits only its own Unix user and root. " +
	"Anyone else needs a login: its operator prints one with 'allot permissions user NAME', or 'node NAME' for an agent, " +
	"and adds it to the file of 'allot serve --nats-config'. Give it as NATS_USER and NATS_PASSWORD"

// ErrGone means that no process holds the other end. The kernel reports root as the owner of
// many sockets that have been closed, so a closed one is never given an owner.
var ErrGone = errors.New("no process of this machine holds the other end of the connection")

// Lookup returns the user who opened the socket at client that is connected to server.
type Lookup func(client, server netip.AddrPort) (uid int, err error)

// Choose returns the cheapest lookup that works at a loopback address, by trying each on a connection
// to itself. On a system for which there is none to try, the error is [errors.ErrUnsupported].
func Choose(host string) (Lookup, error) {
	if len(lookups) == 0 {
		return nil, errors.ErrUnsupported
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, "0"))
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	conn, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	var failure error
	for _, lookup := range lookups {
		switch uid, err := lookup(Address(conn.LocalAddr()), Address(conn.RemoteAddr())); {
		case err != nil:
			// It is not wrapped, so that a system call that is missing does not pass for a system with no lookups.
			failure = errors.Join(failure, errors.New(err.Error()))
		case uid != os.Geteuid():
			failure = errors.Join(failure, fmt.Errorf("the system says that uid %d owns a socket of uid %d", uid, os.Geteuid()))
		default:
			return lookup, nil
		}
	}
	return nil, failure
}

// Address returns a TCP address in the form that a [Lookup] takes. For any other it is not valid.
func Address(addr net.Addr) netip.AddrPort {
	tcp, _ := addr.(*net.TCPAddr)
	return unmapped(tcp.AddrPort())
}

func unmapped(a netip.AddrPort) netip.AddrPort { return netip.AddrPortFrom(a.Addr().Unmap(), a.Port()) }
