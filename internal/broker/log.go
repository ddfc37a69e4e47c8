package broker

import (
	"fmt"
	"log/slog"
	"net"
)

// serverLog passes on what an operator has to know of the NATS server's log.
type serverLog struct {
	logger *slog.Logger
	// fatal holds why the server could not start, which it tells only its logger.
	fatal chan error
}

func (*serverLog) Noticef(string, ...any) {}
func (*serverLog) Debugf(string, ...any)  {}
func (*serverLog) Tracef(string, ...any)  {}

func (l *serverLog) Warnf(format string, args ...any) {
	l.logger.Warn("broker: " + fmt.Sprintf(format, args...))
}

func (l *serverLog) Errorf(format string, args ...any) {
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
