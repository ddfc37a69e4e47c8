package lease

import (
	"context"
	"errors"

	"github.com/allot/allot/internal/ctxutil"
)

// Hold renews a lease that has been acquired, until the context is done or it is lost.
func (l *Lease) Hold(ctx context.Context) error {
	return ctxutil.Every(ctx, l.renewPeriod(), func() error {
		err := l.renew(ctx, false)
		if errors.Is(err, ErrLost) {
			return err
		}
		if l.noteOutcome(ctx, err); err != nil {
			l.options.OnTrouble()
		}
		return nil
	})
}

// Release lets a standby take over at once. It does no harm if the lease is another's.
func (l *Lease) Release(ctx context.Context) error {
	if err := l.renew(ctx, true); !errors.Is(err, ErrLost) {
		return err
	}
	return nil
}

func (l *Lease) renew(ctx context.Context, release bool) error {
	err := l.write(ctx, note{revision: l.revision}, release)
	if !overtaken(err) {
		return err
	}
	// An earlier write of ours may have been stored and not acknowledged, or the key been overwritten.
	switch current, readErr := l.read(ctx); {
	case readErr != nil:
		return readErr
	case current.Session != "" && current.Session != l.session:
		return ErrLost
	default:
		return l.write(ctx, current, release)
	}
}
