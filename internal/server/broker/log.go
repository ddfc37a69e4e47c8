package broker

import (
	"fmt"
	"log/slog"
	"net"
	"strings"

	"github.com/nats-io/nats-server/v2/server"
)

// serverLog forwards the important parts of the NATS server's log, and reacts to the errors that NATS reports only there.
type serverLog struct {
	logger *slog.Logger
	// fatal receives the reason that the server could not start.
	fatal chan error
	// onWriteError is called after a failed write, before that stream answers anyone again.
	onWriteError func(error)
	repairers    []Repairer
	// checksPeers is true if a [peerCheck] logs refused connections itself, with their cause and less often.
	checksPeers bool
}

func (l *serverLog) Noticef(format string, args ...any) {
	if strings.Contains(format, "Slow Consumer") {
		l.Warnf(format, args...)
	}
}

func (*serverLog) Debugf(string, ...any) {}
func (*serverLog) Tracef(string, ...any) {}

func (l *serverLog) Warnf(format string, args ...any) {
	if strings.Contains(format, "corrupt record state in %s") {
		for _, r := range l.repairers {
			r.BeforeTruncate(fmt.Sprint(args[0]))
		}
	}
	// These two warnings follow any unclean stop, and are harmless: NATS rebuilds the index.
	message := fmt.Sprintf(format, args...)
	if !strings.Contains(message, "Stream state outdated") && !strings.HasSuffix(message, "index errored: prior state file") {
		l.logger.Warn("broker: " + message)
	}
}

func (l *serverLog) Errorf(format string, args ...any) {
	if l.checksPeers && strings.Contains(format+fmt.Sprint(args...), server.ErrAuthentication.Error()) {
		return
	}
	if strings.Contains(strings.ToLower(format), "critical write error") {
		l.onWriteError(fmt.Errorf(format, args...))
	}
	l.logger.Error("broker: " + fmt.Sprintf(format, args...))
}

func (l *serverLog) Fatalf(format string, args ...any) {
	err := fmt.Errorf(format, args...)
	for _, arg := range args {
		if cause, ok := arg.(*net.OpError); ok {
			err = cause
		}
	}
	select {
	case l.fatal <- err:
	default:
		l.Errorf(format, args...)
	}
}
