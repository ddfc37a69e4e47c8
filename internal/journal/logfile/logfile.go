// Package logfile reads and writes an input log as a file of JSON lines. A log
// whose start has been trimmed opens with a checkpoint.
package logfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/allot/allot/events"
)

// line is one input, or one line of a checkpoint. Bytes that JSON cannot represent are in Raw or RawSubject, as base64.
type line struct {
	checkpointLine
	Seq        json.Number     `json:"seq"`
	Time       json.Number     `json:"time"`
	Subject    string          `json:"subject"`
	RawSubject []byte          `json:"raw_subject,omitempty"`
	Body       json.RawMessage `json:"body,omitempty"`
	Raw        []byte          `json:"raw,omitzero"`
	// Exact repeats the body as a string if it has a number such as 2.0. The chain hashes that spelling, and JSON tools may change it.
	Exact string `json:"exact,omitempty"`
}

// Write writes a message as one line. Replaying the line gives the same decisions as the message.
func Write(w io.Writer, m events.Message) error {
	l := line{Seq: number(m.Seq), Time: number(m.Time), Subject: m.Subject}
	if !utf8.ValidString(m.Subject) {
		l.RawSubject = []byte(m.Subject)
	}
	if body, ok := m.Canonical(); ok {
		l.Body = body
		if !bytes.Equal(body, plainNumbers(body)) {
			l.Exact = string(body)
		}
	} else {
		l.Raw = append([]byte{}, m.Data...) // never nil: a line with no body stands for {}
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false) // escapes could take a body past its limit
	return encoder.Encode(l)
}

func (l line) written() []byte { return l.Body }

func (l line) stored() []byte {
	if l.Exact == "" && len(l.Body) <= events.MaxCanonicalBytes {
		return plainNumbers(l.Body)
	}
	// Spaces and escapes may have taken the body past its limit.
	body, _ := Normal(l.Body)
	if exact, err := Normal([]byte(l.Exact)); err == nil && bytes.Equal(exact, body) {
		return []byte(l.Exact)
	}
	return body
}

func (l line) message(previous events.Message) (events.Message, error) {
	seq, err := wholeNumber("seq", l.Seq, int64(previous.Seq)+1)
	if err != nil {
		return previous, err
	}
	if uint64(seq) <= previous.Seq {
		return previous, fmt.Errorf("seq is %d, and must be more than %d", seq, previous.Seq)
	}
	time, err := wholeNumber("time", l.Time, int64(previous.Time))
	m := events.Message{Seq: uint64(seq), Time: events.Time(time), Subject: l.Subject, Data: l.Body}
	if l.RawSubject != nil {
		m.Subject = string(l.RawSubject)
	}
	if l.Raw != nil {
		m.Data = l.Raw
	} else if l.Body == nil {
		m.Data = []byte("{}")
	}
	return m, err
}

func decodeLine(text []byte) (line, error) {
	const example = `{"time": 1000, "subject": "allot.in.tick", "body": {}}`
	var l line
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	switch err := decoder.Decode(&l); {
	case text[0] != '{':
		return l, errors.New("expected one JSON object a line, such as " + example)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return l, errors.New("the line is cut short; each input must be whole on one line")
	case err != nil:
		return l, fmt.Errorf("%.200s; expected a line such as %s", strings.TrimPrefix(err.Error(), "json: "), example)
	case decoder.InputOffset() < int64(len(text)):
		return l, errors.New("the line goes on after the end of its JSON object")
	case l.Caption != nil || l.Part != nil:
		if l.Subject != "" {
			return l, errors.New("an input has no key checkpoint or state; expected a line such as " + example)
		}
	case l.Subject == "":
		return l, errors.New("subject is required, as in " + example)
	case l.Body != nil && l.Raw != nil:
		return l, errors.New("give just one of body and raw")
	}
	return l, nil
}

// wholeNumber parses an integer. It accepts 1000.0 and 1e3, which other languages may write.
func wholeNumber(key string, n json.Number, otherwise int64) (int64, error) {
	if n == "" {
		return otherwise, nil
	}
	value, err := n.Float64()
	if err != nil || value < 0 || value >= 1<<53 || value != math.Trunc(value) {
		return 0, fmt.Errorf("%s must be a whole number from 0 to 2^53, not %.40s", key, n)
	}
	return int64(value), nil
}
