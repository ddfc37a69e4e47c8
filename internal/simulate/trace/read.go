package trace

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/allot/allot/internal/fsutil"
	"github.com/allot/allot/internal/journal/logfile"
	"github.com/allot/allot/internal/simulate/trace/table"
)

// maxTableBytes, enough for about three million jobs, bounds a table because it is read into memory.
const maxTableBytes = 256 << 20

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Read reads a trace that is to be simulated over a period. It may be of any format, plain or gzipped, and the path "-" is stdin.
// If the format has no nodes of its own, the given ones join before anything else happens. They may be nil, and serve for one trace only.
func Read(path string, stdin io.Reader, nodes *Nodes, p Period) (*Trace, error) {
	parseOn := func(name string, text *bufio.Reader) (*Trace, error) {
		t, err := parse(name, text, nodes, p)
		if err == nil {
			t.Period = p
		}
		return t, err
	}
	if path == "-" {
		return unpack("stdin", stdin, parseOn)
	}
	return readFile(path, parseOn)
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
	return parse(name, bufio.NewReaderSize(transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder())), table.HeaderWindow))
}

// parse detects the format from the start of the text.
func parse(name string, text *bufio.Reader, nodes *Nodes, period Period) (*Trace, error) {
	start, _ := text.Peek(table.HeaderWindow) // the parser will report any read error
	if bytes.HasPrefix(bytes.TrimSpace(start), []byte("{")) {
		return ReadLog(name, logfile.Parse(name, text), nil, period)
	}
	head := lineEnds.Replace(string(start))
	if claimsSWF(name, head) {
		return parseSWF(name, text)
	}
	jobs := jobTable(nodes)
	layouts := []*table.Layout{jobs, alibabaPods, sacct}
	if header := table.FindHeader(head, layouts...); header == nil || !header.IsWhole() {
		if hasSWFRow(head) {
			return parseSWF(name, text)
		}
		if err := unreadableSacct(head); err != nil {
			return nil, fmt.Errorf("%s: %w; %s", name, err, sacct.Needs)
		}
	}
	switch file, err := openTable(name, text, layouts...); {
	case errors.Is(err, table.ErrNoHeader):
		return nil, fmt.Errorf("%w; %s, and %s", err, jobs.Needs, sacct.Needs)
	case err != nil:
		return nil, err
	case file.Layout == jobs:
		return parseJobs(file, nodes)
	case file.Layout == sacct:
		return parseSacct(file, nodes)
	default:
		return parseAlibabaPods(file, nodes)
	}
}

func openTable(name string, file io.Reader, layouts ...*table.Layout) (*table.Table, error) {
	text, err := readAll(name, file)
	if err != nil {
		return nil, err
	}
	return table.Open(name, text, layouts...)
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
	if !strings.Contains(all.String(), "\r") { // which saves a copy
		return all.String(), nil
	}
	return lineEnds.Replace(all.String()), nil
}
