package peer

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// connect returns a client's socket, of the given family, and both ends as the server sees them.
func connect(t testing.TB, listener net.Listener, family int) (socket *os.File, client, server netip.AddrPort) {
	server = Address(listener.Addr())
	var to unix.Sockaddr = &unix.SockaddrInet6{Addr: server.Addr().As16(), Port: int(server.Port())}
	if family == unix.AF_INET {
		to = &unix.SockaddrInet4{Addr: server.Addr().As4(), Port: int(server.Port())}
	}
	fd := must(unix.Socket(family, unix.SOCK_STREAM, 0))
	socket = os.NewFile(uintptr(fd), "client")
	must(0, unix.Connect(fd, to))
	accepted := must(listener.Accept())
	t.Cleanup(func() { _, _ = socket.Close(), accepted.Close() })
	return socket, Address(accepted.RemoteAddr()), server
}

func TestOnlyAnOpenSocketHasAnOwner(t *testing.T) {
	for name, lookup := range map[string]Lookup{"kernel": askKernel, "proc": searchProc} {
		for kind, c := range map[string]struct {
			address string
			family  int
		}{"IPv4": {"127.0.0.1:0", unix.AF_INET}, "IPv6": {"[::1]:0", unix.AF_INET6}, "mapped": {"127.8.9.1:0", unix.AF_INET6}} {
			t.Run(name+"/"+kind, func(t *testing.T) {
				listener := must(net.Listen("tcp", c.address))
				defer listener.Close()
				wantGone := func(what string, client, server netip.AddrPort) {
					if uid, err := lookup(client, server); !errors.Is(err, ErrGone) {
						t.Errorf("%s: got uid %d and %v", what, uid, err)
					}
				}
				socket, client, server := connect(t, listener, c.family)
				owner := os.Geteuid()
				if owner == 0 {
					owner = 65534
					must(0, socket.Chown(owner, owner))
				}
				if uid, err := lookup(client, server); err != nil || uid != owner {
					t.Errorf("got uid %d and %v, want %d", uid, err, owner)
				}
				must(0, socket.Close())
				wantGone("closed", client, server)

				socket, client, server = connect(t, listener, c.family)
				must(0, unix.SetsockoptLinger(int(socket.Fd()), unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1}))
				must(0, socket.Close())
				wantGone("reset", client, server)
				wantGone("a listener's port", server, client)
			})
		}
	}
}

func BenchmarkLookup(b *testing.B) {
	for _, connections := range []int{1, 5000} {
		b.Run(fmt.Sprint("connections=", connections), func(b *testing.B) {
			listener := must(net.Listen("tcp", "127.0.0.1:0"))
			defer listener.Close()
			var client, server netip.AddrPort
			for range connections {
				_, client, server = connect(b, listener, unix.AF_INET)
			}
			lookup := must(Choose("127.0.0.1"))
			for b.Loop() {
				must(lookup(client, server))
			}
		})
	}
}
