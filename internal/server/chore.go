package server

import (
	"fmt"
	"log/slog"

	"github.com/allot/allot/projector/latest"
)

// chore is work in the background whose failure stops nothing, and which an operator should still hear of.
type chore struct {
	doing   string
	logger  *slog.Logger
	failure latest.Value[error]
}

// note logs how an attempt ended, if that is news.
func (c *chore) note(err error) {
	switch before := c.failure.Load(); {
	case err != nil && (before == nil || before.Error() != err.Error()):
		c.logger.Warn(c.doing+" fails, and will be tried again", "cause", err)
	case err == nil && before != nil:
		c.logger.Info(c.doing + " works again")
	}
	c.failure.Store(err)
}

func (c *chore) forget() { c.failure.Store(nil) }

func (c *chore) check() error {
	if err := c.failure.Load(); err != nil {
		return fmt.Errorf("%s fails: %w", c.doing, err)
	}
	return nil
}
