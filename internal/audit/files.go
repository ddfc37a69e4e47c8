package audit

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/allot/allot/internal/chain"
	"github.com/allot/allot/internal/logfile"
)

// Files are the logs as 'allot export' and 'allot export --decisions' wrote them. A path of "-" is stdin.
func Files(inputs, decisions string, stdin io.Reader) Logs {
	return Logs{inputs: logfile.ReadExported(inputs, stdin), decisions: logfile.Lines(decisions, stdin, parseLine)}
}

// lineHeader is what places a line in the log.
type lineHeader struct {
	N     uint64 `json:"n"`
	Cause uint64 `json:"cause"`
	Chain string `json:"chain"`
	Rules *int   `json:"rules"`
}

func parseLine(text []byte, number int, _ entry) (entry, error) {
	const expected = "expected a decision on each line, as 'allot export --decisions' writes them"
	h, err := readLineHeader(text)
	switch {
	case err != nil:
		return entry{}, fmt.Errorf("%.200s; %s", err, expected)
	case h.N == 0:
		return entry{}, errors.New("the line has no n; " + expected)
	case h.Chain == "" || h.Rules == nil:
		return entry{}, fmt.Errorf("decision %d lacks chain or rules; %s", h.N, expected)
	}
	value, err := chain.Parse(h.Chain)
	return entry{n: h.N, cause: h.Cause, rules: *h.Rules, chain: value, place: uint64(number), data: bytes.Clone(text)}, err
}

func readLineHeader(text []byte) (h lineHeader, err error) {
	if text[0] != '{' {
		return h, errors.New("the line is no JSON object")
	}
	if json.Unmarshal(text, &h) == nil {
		return h, nil
	}
	if text, err = logfile.Normal(text); err != nil { // it may have 2.0 for 2
		return h, err
	}
	return h, json.Unmarshal(text, &h)
}
