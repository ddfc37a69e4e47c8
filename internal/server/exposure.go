package server

import (
	"fmt"
	"net"
)

// checkExposure refuses unauthenticated access from beyond loopback, unless an insecure flag allows it. It opens no socket.
func (o Options) checkExposure() error {
	if o.Connect == nil && !o.InsecureNATS && !o.Access.Authenticates() {
		err := requireLoopback("NATS", o.Listen,
			"anyone who can reach it could act as any user or node, change the config and read every payload. "+
				"Require a login with 'serve --nats-config', or accept the risk with --insecure-nats")
		if err != nil {
			return err
		}
	}
	if o.InsecureHTTP {
		return nil
	}
	return requireLoopback("HTTP", o.HTTP,
		"anyone who can reach it could read the config and every user's requests and usage, though no payload, and ask costly queries. "+
			"Keep it on loopback behind a proxy that authenticates, or accept the risk with --insecure-http")
}

func requireLoopback(protocol, address, risk string) error {
	addr, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return fmt.Errorf("cannot listen for %s on %s: %w", protocol, address, err)
	}
	if !addr.IP.IsLoopback() {
		return fmt.Errorf("will not listen for %s on %s, beyond loopback, with no authentication: %s", protocol, address, risk)
	}
	return nil
}
