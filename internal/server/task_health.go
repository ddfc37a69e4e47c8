package server

import (
	"fmt"
	"log/slog"

	"github.com/allot/allot/projector/latest"
)

// taskHealth is work in the background whose failure stops nothing, and which an operator should still hear of.
type taskHealth struct {
	doing   string
	logger  *slog.Logger
	failure latest.Value[error]
}

// record logs how an attempt ended, if that is news.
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
