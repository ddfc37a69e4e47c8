package logfile

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/allot/allot/internal/fsutil"
)

// maxLineBytes is far above any valid input, so that oversized ones can be logged and replayed too.
const maxLineBytes = 16 << 20

// Files are read one after another, as if they were one. Each may be gzipped.
type Files struct {
	// Paths may have "-", for Stdin.
	Paths []string
	Stdin io.Reader
	// Through, if set, is the sequence of the input that the last file must reach.
	Through uint64
}

// File is one file, or stdin if the path is "-".
func File(path string, stdin io.Reader) Files { return Files{Paths: []string{path}, Stdin: stdin} }

// Lines yields parse's result for each non-blank line, and stops at the first error, which starts with path:line. parse must not retain text.
func Lines[T any](files Files, parse func(text []byte, at Place) (T, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		scan(files, func(s *scanner) (T, error) { return parse(s.text, s.place()) }, yield)
	}
}

// Place is a line of a file.
type Place struct {
	Name string
	Line int
}

func (p Place) String() string { return fmt.Sprintf("%s:%d", p.Name, p.Line) }

// scan yields what parse makes of each line, and reports whether it came to the end of the files.
func scan[T any](files Files, parse func(*scanner) (T, error), yield func(T, error) bool) bool {
	for _, path := range files.Paths {
		if !scanFile(path, files.Stdin, parse, yield) {
			return false
		}
	}
	return true
}

func scanFile[T any](path string, stdin io.Reader, parse func(*scanner) (T, error), yield func(T, error) bool) bool {
	if path == "-" {
		return scanLines("stdin", stdin, parse, yield)
	}
	file, err := os.Open(path)
	if err != nil {
		var none T
		yield(none, err)
		return false
	}
	defer file.Close()
	return scanLines(path, file, parse, yield)
}

func scanLines[T any](name string, r io.Reader, parse func(*scanner) (T, error), yield func(T, error) bool) bool {
	var item, none T
	r, err := fsutil.Unpack(r)
	if err != nil {
		yield(none, fmt.Errorf("%s: %w", name, err))
		return false
	}
	s := &scanner{name: name, lines: bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))}
	s.lines.Buffer(nil, maxLineBytes)
	for s.next() {
		item, err = parse(s)
		if err != nil {
			break
		}
		if !yield(item, nil) {
			return false
		}
	}
	err = cmp.Or(s.err(), err)
	if err != nil {
		yield(none, fmt.Errorf("%s: %w", s.place(), err))
	}
	return err == nil
}

// scanner steps through the lines that are not blank.
type scanner struct {
	name   string
	lines  *bufio.Scanner
	text   []byte
	number int
	// itemStart, if set, is the first line of the multi-line item just read. Errors are reported there.
	itemStart int
}

func (s *scanner) next() bool {
	s.itemStart = 0
	for s.number++; s.lines.Scan(); s.number++ {
		// Files that were joined may each have had a byte order mark.
		s.text = bytes.TrimSpace(bytes.TrimPrefix(s.lines.Bytes(), []byte("\ufeff")))
		if len(s.text) > 0 {
			return true
		}
	}
	return false
}

func (s *scanner) place() Place { return Place{s.name, cmp.Or(s.itemStart, s.number)} }

func (s *scanner) err() error {
	switch err := s.lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("the line is longer than the limit of %d MiB", maxLineBytes>>20)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the gzipped file is cut short")
	default:
		return err
	}
}
