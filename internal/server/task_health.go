package server

import (
	"fmt"
	"log/slog"

	"github.com/allot/allot/projector/latest"
)

// taskHealth tracks the last failure of a background task that is retried, so that the operator hears of it.
type taskHealth struct {
	doing   string
	logger  *slog.Logger
	failure latest.Value[error]
}

// record stores the outcome of an attempt, and logs it if it differs from the last.
func (h *taskHealth) record(err error) {
	switch before := h.failure.Load(); {
	case err != nil && (before == nil || before.Error() != err.Error()):
		h.logger.Warn(h.doing+" fails, and will be tried again", "cause", err)
	case err == nil && before != nil:
		h.logger.Info(h.doing + " works again")
	}
	h.failure.Store(err)
}

func (h *taskHealth) reset() { h.failure.Store(nil) }

func (h *taskHealth) check() error {
	if err := h.failure.Load(); err != nil {
		return fmt.Errorf("%s fails: %w", h.doing, err)
	}
	return nil
}
