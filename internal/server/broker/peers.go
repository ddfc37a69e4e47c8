package broker

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"runtime"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"golang.org/x/time/rate"

	"github.com/allot/allot/internal/peer"
)

// greetingTimeout replaces NATS's 2 s, which a busy machine can miss.
const greetingTimeout = 30 * time.Second

// peerCheck replaces logins on a broker that has none. It admits the process's own Unix user, and root.
type peerCheck struct {
	lookup peer.Lookup
	// server is set before each launch. It is asked for its address, since the port may be any free one.
	server   *server.Server
	logger   *slog.Logger
	logLimit rate.Sometimes
}

// newPeerCheck returns nil on a system that has no way to name a peer.
func newPeerCheck(host string, logger *slog.Logger) (*peerCheck, error) {
	lookup, err := peer.Choose(host)
	if errors.Is(err, errors.ErrUnsupported) {
		logger.Warn("this system cannot name the user behind a connection, so every user of this machine controls the cluster; "+
			"require logins with --nats-config", "system", runtime.GOOS)
		return nil, nil
	}
	if _, unusable := errors.AsType[*net.OpError](err); unusable {
		return nil, err
	}
	if err != nil {
		return nil, fmt.Errorf("this system cannot name the user behind a connection: %w\n"+
			"Require logins with --nats-config, or admit every user of this machine with --insecure-nats", err)
	}
	return &peerCheck{lookup: lookup, logger: logger, logLimit: rate.Sometimes{Interval: 10 * time.Second}}, nil
}

// Check is called by NATS for each client, before any other command of the client's.
func (p *peerCheck) Check(client server.ClientAuthentication) bool {
	from := client.RemoteAddress()
	if from != nil && from.Network() == "pipe" { // within the process
		return true
	}
	err := p.admit(peer.Address(from))
	if err != nil {
		p.logLimit.Do(func() { p.logger.Warn("refused a connection. "+peer.Advice, "from", from, "cause", err) })
	}
	return err == nil
}

func (p *peerCheck) admit(client netip.AddrPort) error {
	own := peer.Address(p.server.Addr())
	if !client.IsValid() || !own.IsValid() {
		return peer.ErrGone
	}
	uid, err := p.lookup(client, own)
	if err == nil && uid != 0 && uid != os.Geteuid() {
		return fmt.Errorf("it is from uid %d, and the server runs as uid %d", uid, os.Geteuid())
	}
	return err
}
