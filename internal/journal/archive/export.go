package archive

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/allot/allot/internal/journal"
)

// Export writes all that the logs hold, up to their last whole step, as one span. It returns the span's two ends.
// It refuses a folder that has a span already, since a folder is read as one log.
func Export(ctx context.Context, dir string, log *journal.Journal) (from, to journal.Position, err error) {
	if err := checkHasNoSpan(dir); err != nil {
		return from, to, err
	}
	opening, err := log.Opening(ctx)
	if err != nil {
		return from, to, err
	}
	to, err = log.LastStep(ctx, opening)
	switch {
	case err != nil:
		return from, to, err
	case to.N == 0:
		return from, to, errors.New("there is nothing to export: the cluster has decided nothing yet")
	}
	return journal.Start(opening), to, Write(ctx, dir, log, opening, to)
}

func checkHasNoSpan(dir string) error {
	files, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if spans := slices.Concat(listSpans(files, inputsSuffix), listSpans(files, decisionsSuffix)); len(spans) > 0 {
		return fmt.Errorf("%s already holds an export or an archive, %s; name another folder", dir, spans[0].name)
	}
	return nil
}
