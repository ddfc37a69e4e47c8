package trace

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/allot/allot/internal/fsutil"
)

const (
	// headerWindow is how much of a file is searched for the header, which may follow a title or notes.
	headerWindow = 64 << 10
	// maxTableBytes, enough for about three million jobs, bounds a table because it is read into memory.
	maxTableBytes = 256 << 20
)

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Read reads a trace of any format, plain or gzipped, from a file or, if the path is "-", from stdin.
func Read(path string, stdin io.Reader) (*Trace, error) {
	if path == "-" {
		return unpack("stdin", stdin, parse)
	}
	return readFile(path, parse)
}

// AddNodes reads a list of nodes, which join before anything else happens.
func (t *Trace) AddNodes(path string) error {
	nodes, err := readFile(path, parseAlibabaNodes)
	t.Entries = append(nodes, t.Entries...)
	return err
}

type parser[T any] func(name string, text *bufio.Reader) (T, error)

func readFile[T any](path string, parse parser[T]) (none T, _ error) {
	file, err := os.Open(path)
	if err != nil {
		return none, err
	}
	defer file.Close()
	return unpack(path, file, parse)
}

func unpack[T any](name string, file io.Reader, parse parser[T]) (none T, err error) {
	file, err = fsutil.Unpack(file)
	if err != nil {
		return none, fmt.Errorf("%s: %w", name, err)
	}
	return parse(name, bufio.NewReaderSize(transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder())), headerWindow))
}

// parse detects the format from the start of the text.
func parse(name string, text *bufio.Reader) (*Trace, error) {
	head, _ := text.Peek(headerWindow) // the parser will report any read error
	switch {
	case bytes.HasPrefix(bytes.TrimSpace(head), []byte("{")):
		return parseLog(name, text)
	case looksLikeSWF(name, lineEnds.Replace(string(head))):
		return parseSWF(name, text)
	}
	return parseAlibabaPods(name, text)
}

// readAll returns a file's text, with each line ending in a newline alone.
func readAll(name string, text io.Reader) (string, error) {
	var all strings.Builder
	switch size, err := io.Copy(&all, io.LimitReader(text, maxTableBytes+1)); {
	case err != nil:
		return "", fmt.Errorf("%s: %w", name, err)
	case size > maxTableBytes:
		return "", fmt.Errorf("%s: the file is larger than the limit of %d MiB", name, maxTableBytes>>20)
	}
	return lineEnds.Replace(all.String()), nil
}
