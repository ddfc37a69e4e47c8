package filestore_test

import (
	"bytes"
	"log/slog"
	"slices"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/allot/allot/internal/server/broker"
	"github.com/allot/allot/internal/server/filestore"
	"github.com/allot/allot/test/journaltest"
)

func must[T any](value T, err error) T { return journaltest.Must(value, err) }

// written returns a block of four messages that NATS wrote, and its records.
func written(t *testing.T) (*filestore.Contents, []filestore.Part) {
	dir := t.TempDir()
	b := must(broker.Start(nil, dir, "127.0.0.1:0", slog.New(slog.DiscardHandler)))
	conn := must(b.Connect())
	js := must(jetstream.New(conn))
	must(js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "S", Subjects: []string{"s.>"}}))
	for _, header := range []nats.Header{nil, {"Key": {"value"}}} {
		for _, body := range []string{`{"id":"first","resources":{"cpu":1,"memory":"1Gi"}}`, "\x81\xa2id\xa6second"} {
			must(js.PublishMsg(t.Context(), &nats.Msg{Subject: "s.request.joe", Header: header, Data: []byte(body)}))
		}
	}
	conn.Close()
	b.Close()
	block := must(must(filestore.Open(dir, "S").Blocks())[0].Read(nil))
	parts := slices.Collect(block.Parts())
	if len(parts) != 4 || parts[3].Record == nil || parts[3].Record.Seq() != 4 || string(parts[3].Record.Body()) != "\x81\xa2id\xa6second" {
		t.Fatalf("read %+v", parts)
	}
	return block, parts
}

func TestEveryFlippedBitIsFoundAndUndone(t *testing.T) {
	block, want := written(t)
	sound := block.Data
	for bit := range 8 * len(sound) {
		block.Data = bytes.Clone(sound)
		block.Data[bit/8] ^= 1 << (bit % 8)
		var mended []byte
		for part := range block.Parts() {
			switch {
			case part.Record == nil && block.IsTorn(part):
				t.Errorf("bit %d passes for a torn write", bit)
			case part.Record == nil:
				mended = append(mended, block.Restore(part)...)
			case part.Record.Reframed() != nil:
				mended = append(mended, part.Record.Reframed()...)
			default:
				mended = append(mended, part.Record...)
			}
		}
		if !bytes.Equal(mended, sound) {
			t.Fatalf("bit %d of %d records is not undone", bit, len(want))
		}
	}
}

func TestEveryUnfinishedWriteIsTorn(t *testing.T) {
	block, parts := written(t)
	sound, last := block.Data, parts[3]
	for size := last.Offset + 1; size < len(sound); size++ {
		endings := [][]byte{sound[:size]}
		if size <= len(sound)-8 { // the file has grown, and has none of the checksum
			endings = append(endings, slices.Concat(sound[:size], make([]byte, len(sound)-size)))
		}
		for _, block.Data = range endings {
			if got := slices.Collect(block.Parts()); len(got) != 4 || got[3].Record != nil || !block.IsTorn(got[3]) {
				t.Fatalf("with %d of %d bytes written, got %+v", size, len(block.Data), got)
			}
		}
	}
}

func TestDamageThatSoundRecordsFollowIsNotTorn(t *testing.T) {
	block, parts := written(t)
	parts[1].Record[2] ^= 1 // it now seems to run past the end of the file
	parts[1].Record[30] ^= 1
	if got := slices.Collect(block.Parts()); len(got) != 4 || got[2].Record == nil || block.IsTorn(got[1]) || block.Restore(got[1]) != nil {
		t.Errorf("got %+v", got)
	}
}

func TestIndexEndsWithTheLastBlockOnlyAfterACleanStop(t *testing.T) {
	block, parts := written(t)
	if !block.Stream.IndexEndsWith(block.Block) {
		t.Error("the index of a clean stop is not current")
	}
	must(0, block.Replace(append(block.Data, block.Message(5, parts[3].Record.Time(), "s.more", nil)...)))
	if block.Stream.IndexEndsWith(block.Block) {
		t.Error("the index is current after another message")
	}
}
