package audit

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/allot/allot/internal/journal/chain"
	"github.com/allot/allot/internal/journal/logfile"
)

// Files returns the logs in files from 'allot export' and 'allot export --decisions', or from a folder of spans.
func Files(inputs, decisions logfile.Files) Logs {
	parse := parseLine
	if len(decisions.Paths) == 1 {
		parse = func(text []byte, at logfile.Place) (entry, error) {
			return parseLine(text, logfile.Place{Line: at.Line})
		}
	}
	return Logs{inputs: inputs.Exported(), decisions: logfile.Lines(decisions, parse), through: inputs.Through}
}

// lineHeader is the part of a line that locates it in the log.
type lineHeader struct {
	N     uint64 `json:"n"`
	Cause uint64 `json:"cause"`
	Chain string `json:"chain"`
	Rules *int   `json:"rules"`
}

func parseLine(text []byte, at logfile.Place) (entry, error) {
	const expected = "expected a decision on each line, as 'allot export --decisions' writes them"
	h, err := readLineHeader(text)
	switch {
	case err != nil:
		return entry{}, fmt.Errorf("%.200s; %s", strings.TrimPrefix(err.Error(), "json: "), expected)
	case h.N == 0:
		return entry{}, errors.New("the line has no n; " + expected)
	case h.Chain == "" || h.Rules == nil:
		return entry{}, fmt.Errorf("decision %d lacks chain or rules; %s", h.N, expected)
	}
	value, err := chain.Parse(h.Chain)
	return entry{n: h.N, cause: h.Cause, rules: *h.Rules, chain: value, place: uint64(at.Line), file: at.Name, data: bytes.Clone(text)}, err
}

func readLineHeader(text []byte) (h lineHeader, err error) {
	if text[0] != '{' {
		return h, errors.New("the line is no JSON object")
	}
	if h, ok := exportedHeader(text); ok {
		return h, nil
	}
	if json.Unmarshal(text, &h) == nil {
		return h, nil
	}
	text, err = logfile.Normal(text) // another tool may have written 2 as 2.0
	if err != nil {
		return h, err
	}
	return h, json.Unmarshal(text, &h)
}

// exportedHeader is the fast path for a line exactly as export wrote it. It parses only the two ends, since the middle is compared later.
func exportedHeader(text []byte) (lineHeader, bool) {
	tail := bytes.LastIndex(text, []byte(`,"chain":"`))
	if tail < 0 {
		return lineHeader{}, false
	}
	n, rest := between(text, `{"n":`, ',')
	cause, _ := between(rest, `"cause":`, ',')
	value, rest := between(text[tail:], `,"chain":"`, '"')
	rules, rest := between(rest, `,"rules":`, '}')
	h := lineHeader{Chain: value, Rules: new(0)}
	var errs [3]error
	h.N, errs[0] = strconv.ParseUint(n, 10, 64)
	h.Cause, errs[1] = strconv.ParseUint(cause, 10, 64)
	*h.Rules, errs[2] = strconv.Atoi(rules)
	return h, errs == [3]error{} && len(rest) == 0
}

// between splits text of the form prefix, inner, end, rest. It returns nothing if the prefix or the end is missing.
func between(text []byte, prefix string, end byte) (string, []byte) {
	text, begins := bytes.CutPrefix(text, []byte(prefix))
	inner, rest, ends := bytes.Cut(text, []byte{end})
	if !begins || !ends {
		return "", nil
	}
	return string(inner), rest
}
