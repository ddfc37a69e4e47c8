package server_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/server"
)

// flipBit damages the first file of one of the embedded broker's streams.
func flipBit(dir, stream string, place func(size int) int) {
	path := filepath.Join(dir, "jetstream", "$G", "streams", stream, "msgs", "1.blk")
	block := must(os.ReadFile(path))
	block[place(len(block))] ^= 1
	must(0, os.WriteFile(path, block, 0o600))
}

func TestACorruptSharedCheckpointIsPassedOver(t *testing.T) {
	t.Parallel()
	options := optionsFor(t.TempDir())
	fill(t, options, 1)
	flipBit(options.DataDir, journal.CheckpointStream(cluster), func(size int) int { return size / 2 })
	must(0, os.RemoveAll(filepath.Join(options.DataDir, "checkpoints")))
	s := serve(t, options)
	if s.audit(); s.checkpoint.Load() != 0 {
		t.Errorf("it started from the checkpoint at input %d", s.checkpoint.Load())
	}
}

// A consumer passes over a corrupt message, and after the last there is none to show the gap.
func TestACorruptLastMessageStopsTheServer(t *testing.T) {
	t.Parallel()
	const checksumBytes = 8
	for _, stream := range []string{cluster.InputStream(), cluster.DecisionStream()} {
		t.Run(stream, func(t *testing.T) {
			options := optionsFor(t.TempDir())
			s := serve(t, options)
			s.sendRandom(1, 20)
			s.settle()
			s.close()
			flipBit(options.DataDir, stream, func(size int) int { return size - checksumBytes - 1 })

			ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
			defer cancel()
			started, err := server.Start(ctx, options)
			if err == nil {
				err = started.Wait()
			}
			if !errors.Is(err, journal.ErrDamaged) || !strings.Contains(err.Error(), stream) || !strings.Contains(err.Error(), "backup") {
				t.Errorf("got %v", err)
			}
		})
	}
}
