package logfile

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal/chain"
	"github.com/allot/allot/snapshot"
)

// partBytes keeps the lines of a checkpoint short enough for editors and line tools.
const partBytes = 48 << 10

// caption is the first line of a checkpoint. It says in plain text where the checkpoint was taken.
type caption struct {
	Input json.Number `json:"input"`
	N     json.Number `json:"n"`
	Time  json.Number `json:"time"`
	Chain string      `json:"chain"`
}

func captionOf(c *snapshot.Checkpoint) caption {
	return caption{number(c.Position.Input), number(c.Position.N), number(c.Image.Header.Now), chain.Hash(c.Position.Chain).String()}
}

func number[T uint64 | events.Time](n T) json.Number { return json.Number(fmt.Sprintf("%d", n)) }

// plain normalizes the caption's numbers, for comparison with [captionOf].
func (c caption) plain() caption {
	for _, n := range []*json.Number{&c.Input, &c.N, &c.Time} {
		*n = json.Number(plainNumber([]byte(*n)))
	}
	return c
}

// checkpointLine has either a caption or a part. Joined, the parts are the output of [snapshot.Write], with its own version and checksums.
type checkpointLine struct {
	Caption *caption `json:"checkpoint,omitempty"`
	Part    []byte   `json:"state,omitempty"`
}

// WriteOpening writes the checkpoint that a log opens with. It writes nothing for nil.
func WriteOpening(w io.Writer, c *snapshot.Checkpoint) error {
	if c == nil {
		return nil
	}
	lines := json.NewEncoder(w)
	if err := lines.Encode(checkpointLine{Caption: new(captionOf(c))}); err != nil {
		return err
	}
	parts := bufio.NewWriterSize(partWriter{lines}, partBytes)
	if err := snapshot.Write(parts, c.Header, c.Image); err != nil {
		return err
	}
	return parts.Flush()
}

type partWriter struct{ lines *json.Encoder }

func (w partWriter) Write(p []byte) (written int, err error) {
	for part := range slices.Chunk(p, partBytes) {
		if err := w.lines.Encode(checkpointLine{Part: part}); err != nil {
			return written, err
		}
		written += len(part)
	}
	return written, nil
}

// partReader reads a checkpoint's parts. It never reads ahead, so the scanner stays at the checkpoint's last line.
type partReader struct {
	lines  *scanner
	unread bytes.Reader
}

func (r *partReader) Read(p []byte) (int, error) {
	for r.unread.Len() == 0 {
		if !r.lines.next() {
			return 0, errors.New("the file ends before it does")
		}
		l, err := decodeLine(r.lines.text)
		if err != nil {
			return 0, err
		}
		if l.Part == nil {
			return 0, errors.New("it needs another line of state here")
		}
		r.unread.Reset(l.Part)
	}
	return r.unread.Read(p)
}

// readCheckpoint reads the lines that follow a caption.
func readCheckpoint(lines *scanner, said caption) (*snapshot.Checkpoint, error) {
	start := lines.number
	c, err := snapshot.Read(&partReader{lines: lines})
	if errors.Is(err, snapshot.ErrLaterVersion) {
		return nil, err
	}
	if err != nil {
		return nil, fmt.Errorf("the checkpoint that starts on line %d is cut short or damaged: %w", start, err)
	}
	lines.itemStart = start
	if state := c.Image.Header; captionOf(c) != said.plain() || state.Seq != c.Position.Input || state.N != c.Position.N {
		return nil, fmt.Errorf("the checkpoint is not the one that this line names: it holds the state after input %d and decision %d, at %d, with the chain value %s",
			state.Seq, state.N, state.Now, chain.Hash(c.Position.Chain))
	}
	return c, nil
}
