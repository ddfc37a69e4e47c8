package logfile

import (
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/allot/allot/events"
	"github.com/allot/allot/snapshot"
)

// Entry is an input or a checkpoint. A checkpoint in first place is the state that the log opens with.
// A later one, as in joined spans, only restates the position reached.
type Entry struct {
	// For a checkpoint, Message has only Seq and Time.
	events.Message
	Checkpoint *snapshot.Checkpoint
	// Place is the input's line, or where the checkpoint starts.
	Place Place
}

// Entries yields what the files hold. It ends at the first error, which starts with path:line.
// Bodies are not checked: a bad one is an input like any other, for the allocator to reject.
func (f Files) Entries() iter.Seq2[Entry, error] { return f.entries(line.written) }

// Exported is [Files.Entries] for files from [Write]. It yields the bodies as they were stored, even if a tool has reformatted the JSON.
func (f Files) Exported() iter.Seq2[Entry, error] { return f.entries(line.stored) }

func (f Files) entries(body func(line) []byte) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		p := &parser{body: body}
		if scan(f, p.entry, yield) && p.previous.Seq < f.Through {
			yield(Entry{}, fmt.Errorf("%s was cut: it ends at input %d, and should go on to input %d", f.Paths[len(f.Paths)-1], p.previous.Seq, f.Through))
		}
	}
}

// Parse is [Files.Entries] for one log that is already open.
func Parse(name string, r io.Reader) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) { scanLines(name, r, (&parser{body: line.written}).entry, yield) }
}

type parser struct {
	body     func(line) []byte
	previous events.Message
	// clock is the latest time so far. Once an input's time has gone backwards, the log's own clock may be ahead of it.
	clock    events.Time
	wentBack bool
	// unnumbered is true after a line with no seq. No export has one, so a jump after it is no sign of loss.
	unnumbered bool
}

func (p *parser) entry(lines *scanner) (e Entry, err error) {
	l, err := decodeLine(lines.text)
	switch {
	case err != nil:
	case l.Caption != nil:
		e, err = p.checkpoint(lines, *l.Caption)
	case l.Part != nil:
		err = errors.New("the line is part of a checkpoint whose first line is missing, or that has ended already")
	default:
		e, err = p.input(l, lines.place())
	}
	if err != nil {
		return Entry{}, err
	}
	p.previous, p.clock, p.wentBack = e.Message, max(p.clock, e.Time), p.wentBack || e.Time < p.clock
	return e, nil
}

func (p *parser) input(l line, at Place) (Entry, error) {
	l.Body = p.body(l)
	m, err := l.message(p.previous)
	if err == nil && m.Seq > p.previous.Seq+1 && !p.unnumbered {
		err = &Gap{First: p.previous.Seq + 1, Last: m.Seq - 1, Before: at}
	}
	p.unnumbered = l.Seq == ""
	return Entry{Message: m, Place: at}, err
}

func (p *parser) checkpoint(lines *scanner, said caption) (Entry, error) {
	c, err := readCheckpoint(lines, said)
	if err != nil {
		return Entry{}, err
	}
	at := events.Message{Seq: c.Position.Input, Time: c.Image.Header.Now}
	switch last := p.previous.Seq; {
	case last == 0:
	case at.Seq > last:
		err = fmt.Errorf("%s before this checkpoint: a span is missing, cut short or out of order", Gap{First: last + 1, Last: at.Seq}.Missing())
	case at.Seq < last:
		err = fmt.Errorf("this span starts after input %d, and the log has come to input %d: spans overlap, or are out of order", at.Seq, last)
	case at.Time < p.clock || at.Time > p.clock && !p.wentBack:
		err = fmt.Errorf("this checkpoint is of the time %d, and the log has come to %d: the spans are of different logs, or one was changed", at.Time, p.clock)
	}
	return Entry{at, c, lines.place()}, err
}
