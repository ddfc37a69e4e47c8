package server

import (
	"cmp"
	"errors"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/allot/allot/internal/broker"
)

// connect reaches the outside broker, or starts one.
func (s *Server) connect() (err error) {
	connect := s.options.Connect
	if connect == nil {
		embedded, err := broker.Start(s.options.Access, s.options.DataDir, s.options.Listen, s.options.Logger)
		if err != nil {
			return err
		}
		s.onClose(embedded.Close)
		connect, s.clientURL = embedded.Connect, embedded.URL()
	}
	s.conn, err = connect(
		nats.Name("allot serve"),
		nats.MaxReconnects(-1),
		// A NATS server that hangs must be left for another well within a lease.
		nats.PingInterval(time.Second), nats.MaxPingsOutstanding(4), nats.ReconnectWait(250*time.Millisecond),
		// A tick that waited out an outage in a buffer would find every node silent.
		nats.ReconnectBufSize(-1),
		// A publish that permissions deny only times out, and this is where the reason comes.
		nats.ErrorHandler(func(_ *nats.Conn, sub *nats.Subscription, err error) {
			// A log's reader has no room for a status message once it is a whole read-ahead behind. It loses nothing by that.
			if errors.Is(err, nats.ErrSlowConsumer) && sub.Type() == nats.ChanSubscription {
				return
			}
			s.options.Logger.Warn("the connection to the broker reports an error", "cause", err)
		}),
	)
	if err != nil {
		return err
	}
	s.onClose(s.conn.Close)
	s.clientURL = cmp.Or(s.clientURL, s.conn.ConnectedUrlRedacted())
	return nil
}
