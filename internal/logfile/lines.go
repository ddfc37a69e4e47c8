package logfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxLineBytes is far above any valid input, so that oversized ones can be logged and replayed too.
const maxLineBytes = 16 << 20

// LineParser reads a line that is not blank, given its number and the item before it. It must not keep the text.
type LineParser[T any] func(text []byte, number int, previous T) (T, error)

// Lines yields an item for each line of a file, or of stdin if the path is "-".
// It ends at the first error, which starts with path:line.
func Lines[T any](path string, stdin io.Reader, parse LineParser[T]) iter.Seq2[T, error] {
	if path == "-" {
		return scanLines("stdin", stdin, parse)
	}
	return func(yield func(T, error) bool) {
		file, err := os.Open(path)
		if err != nil {
			var none T
			yield(none, err)
			return
		}
		defer file.Close()
		scanLines(path, file, parse)(yield)
	}
}

func scanLines[T any](name string, r io.Reader, parse LineParser[T]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		lines := bufio.NewScanner(transform.NewReader(bufio.NewReaderSize(r, 64<<10), unicode.BOMOverride(transform.Nop)))
		lines.Buffer(nil, maxLineBytes)
		var item, none T
		var err error
		number := 1
		for ; lines.Scan(); number++ {
			text := bytes.TrimSpace(lines.Bytes())
			if len(text) == 0 {
				continue
			}
			if item, err = parse(text, number, item); err != nil {
				break
			}
			if !yield(item, nil) {
				return
			}
		}
		if err == nil {
			err = lines.Err()
		}
		if errors.Is(err, bufio.ErrTooLong) {
			err = fmt.Errorf("the line is longer than the limit of %d MiB", maxLineBytes>>20)
		}
		if err != nil {
			yield(none, fmt.Errorf("%s:%d: %w", name, number, err))
		}
	}
}
