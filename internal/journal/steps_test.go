package journal_test

import (
	"bytes"
	"errors"
	"slices"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/allot/allot/allocator"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/journal/chain"
)

func TestOnlyWholeStepsAreRead(t *testing.T) {
	l := newLogs(t)
	reader := l.reader(journal.Position{})
	expect := func(decided uint64, want map[uint64][]uint64) {
		t.Helper()
		if diff := cmp.Diff(want, outline(must(l.advance(reader, decided)))); diff != "" {
			t.Fatal(diff)
		}
	}
	l.step("ann", "bob")
	l.step()
	cut := l.decide("ann", "ann", "bob")
	l.store(cut[:2]...)
	expect(0, map[uint64][]uint64{1: {1, 2}, 2: nil})
	if open, at := reader.Unfinished(); !slices.Equal(numbers(open.Decisions), []uint64{3, 4}) || at.Input != 2 || at.N != 4 {
		t.Errorf("unfinished: %v at %+v", numbers(open.Decisions), at)
	}
	l.store(cut[2])
	l.step()
	expect(0, map[uint64][]uint64{3: {3, 4, 5}})
	expect(l.input, map[uint64][]uint64{4: nil})
}

func TestForeignMessagesAreSkippedAndCounted(t *testing.T) {
	l := newLogs(t)
	l.addForeign("cluster")
	first := l.decide("ann")
	l.store(first...)
	l.store(first...)
	l.step()
	second := l.decide("ann", "bob")
	l.step()
	l.lookalike(2, 4)
	l.lookalike(2, 1_000_000)
	l.store(second[0])
	l.lookalike(3, 3)
	l.store(second[1])
	l.lookalike(900, 4)
	l.lookalike(901, 4)

	reader := l.reader(journal.Position{})
	steps := must(l.advance(reader, 0))
	if diff := cmp.Diff(map[uint64][]uint64{1: {1}, 2: nil, 3: {2, 3}}, outline(steps)); diff != "" {
		t.Error(diff)
	}
	if reader.Foreign() != l.end()-l.n {
		t.Errorf("counted %d foreign messages of %d", reader.Foreign(), l.end()-l.n)
	}
	if diff := cmp.Diff(steps[1:], must(l.advance(l.reader(steps[0].After), 0))); diff != "" {
		t.Errorf("reading on from the first step: %s", diff)
	}
	var chains []string
	for stored, err := range l.Decisions(t.Context(), journal.Position{}) {
		chains = append(chains, must(stored, err).Chain.String())
	}
	if diff := cmp.Diff([]string{first[0].Chain, second[0].Chain, second[1].Chain}, chains); diff != "" {
		t.Error(diff)
	}
}

func TestDecisionsOfOtherInputsAreDamageAndNotForeign(t *testing.T) {
	l := newLogs(t)
	l.step("ann")
	l.inputs[0]++
	l.step("ann")
	l.step("bob")
	if steps, err := l.advance(l.reader(journal.Position{}), 0); len(steps) != 1 || !errors.Is(err, journal.ErrDamaged) {
		t.Errorf("read %d steps, and then %v", len(steps), err)
	}
}

func TestANewerKindStopsTheReader(t *testing.T) {
	l := newLogs(t)
	record := l.decide("ann")[0]
	record.Data = bytes.Replace(record.Data, []byte("duplicate"), []byte("unplanned"), 1)
	record.Chain = chain.Decision(chain.Hash{}, l.inputs, 1, record.Subject, record.Data).String()
	l.store(record)
	if _, err := l.advance(l.reader(journal.Position{}), 0); !errors.Is(err, events.ErrUnknownKind) {
		t.Errorf("got %v", err)
	}
}

func TestLaterRulesStopTheReader(t *testing.T) {
	l := newLogs(t)
	record := l.decide("ann")[0]
	record.Rules = strconv.Itoa(allocator.Rules + 1)
	record.Chain = chain.Decision(chain.Hash{}, l.inputs, allocator.Rules+1, record.Subject, record.Data).String()
	l.store(record)
	if steps, err := l.advance(l.reader(journal.Position{}), 0); len(steps) > 0 || !errors.Is(err, journal.ErrLaterRelease) || !journal.Permanent(err) {
		t.Errorf("read %d steps, and then %v", len(steps), err)
	}
}
