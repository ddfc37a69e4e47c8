package broker

import (
	"fmt"
	"log/slog"
	"net"
	"strings"

	"github.com/nats-io/nats-server/v2/server"
)

// serverLog passes on what an operator has to know of the NATS server's log.
type serverLog struct {
	logger *slog.Logger
	// fatal holds why the server could not start, which it tells only its logger.
	fatal chan error
	// onWriteError is called before the stream that failed answers anyone again.
	onWriteError func(error)
	repairers    []Repairer
	// checksPeers says that a [peerCheck] logs the refusals, less often and with their cause.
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
	// A stream's index is behind its blocks after any unclean stop, and NATS makes another.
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
