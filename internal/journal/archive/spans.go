package archive

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/journal/logfile"
)

const (
	inputsSuffix    = ".inputs.jsonl"
	decisionsSuffix = ".decisions.jsonl"
	gzipSuffix      = ".gz"
)

// span is a parsed file name: CLUSTER.TIME.FIRST-LAST.FROM-TO. TIME is the first input's time, FIRST and LAST
// are input sequences, and FROM and TO are the fingerprints of the two boundaries. Names sort in log order.
type span struct {
	name, cluster string
	from, to      boundary
}

// boundary is one end of a span. Its fingerprint tells it from the same sequence in a cluster that was recreated.
type boundary struct {
	input       uint64
	fingerprint string
}

func boundaryAt(at journal.Position) boundary {
	sum := sha256.Sum256(slices.Concat(at.InputHash[:], at.Chain[:]))
	return boundary{at.Input, fmt.Sprintf("%x", sum[:4])}
}

func newSpan(first events.Message, from, to journal.Position) span {
	s := span{from: boundaryAt(from), to: boundaryAt(to)}
	s.cluster, _, _ = strings.Cut(first.Subject, ".")
	stamp := time.UnixMilli(int64(first.Time)).UTC().Format("20060102T150405Z")
	s.name = fmt.Sprintf("%s.%s.%016d-%016d.%s-%s", s.cluster, stamp, from.Input+1, to.Input, s.from.fingerprint, s.to.fingerprint)
	return s
}

var spanName = regexp.MustCompile(`^([a-z0-9_-]+)\.\d{8}T\d{6}Z\.(\d{16})-(\d{16})\.([0-9a-f]{8})-([0-9a-f]{8})$`)

// parseSpan reads the name of a span's file that has the suffix, and may be gzipped.
func parseSpan(file, suffix string) (span, bool) {
	name, ok := strings.CutSuffix(strings.TrimSuffix(file, gzipSuffix), suffix)
	parts := spanName.FindStringSubmatch(name)
	if !ok || parts == nil {
		return span{}, false
	}
	first, _ := strconv.ParseUint(parts[2], 10, 64) // 16 digits fit
	last, _ := strconv.ParseUint(parts[3], 10, 64)
	return span{name, parts[1], boundary{first - 1, parts[4]}, boundary{last, parts[5]}}, 0 < first && first <= last+1
}

// isEmpty is true for the export of a log that was trimmed to its end.
func (s span) isEmpty() bool { return s.from.input == s.to.input }

func (s span) path(dir, suffix string) string { return filepath.Join(dir, s.name+suffix) }

// find returns the path of the span's file, which may have been gzipped since it was written.
func (s span) find(dir, suffix string) string {
	path := s.path(dir, suffix)
	_, plain := os.Stat(path)
	if _, packed := os.Stat(path + gzipSuffix); plain != nil && packed == nil {
		return path + gzipSuffix
	}
	return path
}

// Files returns the files of the log archived in a folder, in order. If a crash left two spans with
// the same start, it picks the one that later spans continue from.
func Files(dir string) (inputs, decisions logfile.Files, err error) {
	files, err := os.ReadDir(dir)
	if err != nil {
		return inputs, decisions, err
	}
	spans, err := linkSpans(listSpans(files, inputsSuffix))
	if err != nil {
		return inputs, decisions, fmt.Errorf("%s: %w", dir, err)
	}
	for _, s := range spans {
		inputs.Paths, inputs.Through = append(inputs.Paths, s.find(dir, inputsSuffix)), s.to.input
		decisions.Paths = append(decisions.Paths, s.find(dir, decisionsSuffix))
	}
	// Decisions whose file of inputs is gone are listed too, so that an audit does not pass without them.
	for _, s := range listSpans(files, decisionsSuffix) {
		if s.to.input > inputs.Through {
			decisions.Paths = append(decisions.Paths, s.find(dir, decisionsSuffix))
		}
	}
	return inputs, decisions, nil
}

// File returns one file of inputs. If it is named as a span, it must reach the input that its name gives.
func File(path string, stdin io.Reader) logfile.Files {
	file := logfile.File(path, stdin)
	if s, ok := parseSpan(filepath.Base(path), inputsSuffix); ok {
		file.Through = s.to.input
	}
	return file
}

// listSpans returns the spans that have a file with the suffix, sorted by their start.
func listSpans(files []os.DirEntry, suffix string) (spans []span) {
	for _, file := range files {
		if s, ok := parseSpan(file.Name(), suffix); ok {
			spans = append(spans, s)
		}
	}
	slices.SortStableFunc(spans, func(x, y span) int { return cmp.Compare(x.from.input, y.from.input) })
	return spans
}

// linkSpans returns the spans that lead from the first start to the last end, each starting where the one before it ends.
func linkSpans(spans []span) ([]span, error) {
	if len(spans) == 0 {
		return nil, fmt.Errorf("the folder has no span: no file *%s that is named as 'allot export --out' and 'allot serve --archive' name them", inputsSuffix)
	}
	if !slices.ContainsFunc(spans, func(s span) bool { return s != spans[0] }) {
		return spans[:1], nil
	}
	first, last := spans[0], spans[0]
	leadsTo := map[boundary]span{}
	for _, s := range spans {
		_, linked := leadsTo[s.from]
		linked = linked || s.from == first.from
		switch {
		case s.isEmpty():
			return nil, fmt.Errorf("%s is an export of only a checkpoint; give it a folder of its own", s.name)
		case s.cluster != first.cluster || s.from.input == first.from.input && s.stamp() != first.stamp():
			return nil, twoLogsError(first, s)
		case !linked && s.from.input > last.to.input:
			return nil, fmt.Errorf("inputs %d to %d are missing, before %s; each server archives only while it is active, so copy in the spans of the others",
				last.to.input+1, s.from.input, s.name)
		case !linked:
			return nil, fmt.Errorf("no span ends where %s starts: one is missing, or the folder has spans of two logs, as when a cluster is made anew", s.name)
		}
		leadsTo[s.to] = s
		if s.to.input > last.to.input {
			last = s
		}
	}
	var path []span
	for s, ok := last, true; ok; s, ok = leadsTo[s.from] {
		path = append(path, s)
	}
	slices.Reverse(path)
	return path, nil
}

// stamp returns the name's TIME. Every log has the same starting boundary, so only this tells two logs' first spans apart.
func (s span) stamp() string { return strings.Split(s.name, ".")[1] }

func twoLogsError(x, y span) error {
	return fmt.Errorf("%s and %s are of different logs; give each log a folder of its own", x.name, y.name)
}
