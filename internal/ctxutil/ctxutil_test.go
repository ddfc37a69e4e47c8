package ctxutil_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/allot/allot/internal/ctxutil"
)

func TestTheFirstTaskToReturnStopsTheOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, failure := time.Now(), errors.New("failed")
		var calls int
		var polling, sleeping error
		err := ctxutil.RunTogether(t.Context(),
			func(ctx context.Context) error {
				return ctxutil.Every(ctx, 7*time.Second, func() error { return failure })
			},
			func(ctx context.Context) error {
				polling = ctxutil.Every(ctx, 2*time.Second, func() error { calls++; return nil })
				return polling
			},
			func(ctx context.Context) error {
				sleeping = ctxutil.Sleep(ctx, time.Hour)
				return sleeping
			})
		if took := time.Since(began); !errors.Is(err, failure) || took != 7*time.Second || calls != 3 {
			t.Errorf("got %v after %v and %d calls", err, took, calls)
		}
		if !errors.Is(polling, context.Canceled) || !errors.Is(sleeping, context.Canceled) {
			t.Errorf("the other tasks returned %v and %v", polling, sleeping)
		}
	})
}
