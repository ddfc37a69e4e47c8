package snapshot

import (
	"bytes"
	"flag"
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// The flag -rapid.seed overrides this.
func init() { _ = flag.Set("rapid.seed", "1") }

func encoded(t rapid.TB, write func(encoder) error) *bytes.Buffer {
	var out bytes.Buffer
	e := newEncoder(&out)
	if err := write(e); err != nil || e.out.Flush() != nil {
		t.Fatal(err)
	}
	return &out
}

// agree checks that records are encoded and decoded exactly as the library would.
func agree[T any](t *rapid.T, records []T) {
	data := encoded(t, func(e encoder) error { return e.Encode(records) }).Bytes()
	if got := encoded(t, func(e encoder) error { return encodeRecords(e, records) }).Bytes(); !bytes.Equal(got, data) {
		t.Fatalf("wrote %q, and the library %q", got, data)
	}
	var got, want []T
	err, libraryErr := decodeRecords(newDecoder(bytes.NewReader(data)), &got), newDecoder(bytes.NewReader(data)).Decode(&want)
	if diff := cmp.Diff(want, got, cmpopts.EquateComparable(events.Number{})); err != nil || libraryErr != nil || diff != "" {
		t.Fatalf("reading: %v, and by the library: %v\n%s", err, libraryErr, diff)
	}
}

func TestRecordsAreWhatTheLibraryWritesAndReads(t *testing.T) {
	// The types that check what they read need values that are valid.
	resources := rapid.MapOf(rapid.SampledFrom([]string{events.CPU, events.Memory, "fpga"}), rapid.SampledFrom([]events.Quantity{1, 1500, events.GiB}))
	duration := rapid.SampledFrom([]events.Duration{0, 90e9})
	valid := rapid.MakeConfig{Types: map[reflect.Type]*rapid.Generator[any]{
		reflect.TypeFor[events.Duration](): duration.AsAny(), reflect.TypeFor[events.Resources](): resources.AsAny(),
	}}
	rapid.Check(t, func(t *rapid.T) {
		requests := rapid.SliceOf(rapid.Custom(func(t *rapid.T) state.RequestImage {
			r := state.RequestImage{Progress: rapid.MakeCustom[state.Progress](valid).Draw(t, "progress"), AppBorn: rapid.Uint64().Draw(t, "born")}
			r.Accepted = events.Accepted{
				Request: events.RequestID(rapid.String().Draw(t, "id")), Resources: resources.Draw(t, "resources"),
				Priority: rapid.Int().Draw(t, "priority"), Gang: rapid.Bool().Draw(t, "gang"), Payload: rapid.String().Draw(t, "payload"),
				Estimate: duration.Draw(t, "estimate"), MaxWait: rapid.Ptr(duration, true).Draw(t, "max_wait"),
				Constraints: rapid.SliceOf(rapid.Just(events.Constraint{Attribute: "rack", In: events.Values{"a"}})).Draw(t, "constraints"),
			}
			r.Claims = rapid.SliceOf(rapid.Just(state.ClaimImage{Born: 7})).Draw(t, "claims")
			return r
		}))
		agree(t, append(requests.Draw(t, "requests"), state.RequestImage{})) // a whole struct is seldom zero by chance
		agree(t, append(rapid.MakeCustom[[]state.AllocationImage](valid).Draw(t, "allocations"), state.AllocationImage{}))
		agree(t, append(rapid.MakeCustom[[]state.Ended](valid).Draw(t, "ended"), state.Ended{}))
	})
}

func TestKeysMayBeUnknownOrInAnyOrder(t *testing.T) {
	type later struct {
		N     uint64   `json:"n"`
		Extra []string `json:"extra"`
		Queue string   `json:"queue"`
	}
	data := encoded(t, func(e encoder) error { return e.Encode([]later{{7, []string{"queue"}, "root.a"}}) })
	var got []state.Ended
	if err := decodeRecords(newDecoder(data), &got); err != nil || !cmp.Equal(got, []state.Ended{{N: 7, Queue: "root.a"}}) {
		t.Errorf("got %+v and %v", got, err)
	}
}
