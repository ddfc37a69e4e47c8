package journal_test

import (
	"errors"
	"net"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/test/brokertest"
)

func TestSettingsThatLoseDataAreRefused(t *testing.T) {
	l := newLogs(t)
	for _, name := range []string{cluster.InputStream(), cluster.DecisionStream()} {
		sound := must(l.js.Stream(t.Context(), name)).CachedInfo().Config
		remake := func(change func(*jetstream.StreamConfig)) error {
			config := sound
			change(&config)
			must(0, l.js.DeleteStream(t.Context(), name))
			must(l.js.CreateStream(t.Context(), config))
			_, err := journal.Create(t.Context(), l.conn, cluster, 0, "")
			return err
		}
		for reason, change := range map[string]func(*jetstream.StreamConfig){
			"storage is memory": func(c *jetstream.StreamConfig) { c.Storage = jetstream.MemoryStorage },
			"persist_mode": func(c *jetstream.StreamConfig) {
				c.PersistMode, c.AllowAtomicPublish = jetstream.AsyncPersistMode, false
			},
			"retention is":         func(c *jetstream.StreamConfig) { c.Retention = jetstream.InterestPolicy },
			"max_age is 1h":        func(c *jetstream.StreamConfig) { c.MaxAge = time.Hour },
			"at max_bytes":         func(c *jetstream.StreamConfig) { c.Discard, c.MaxBytes = jetstream.DiscardOld, 1<<20 },
			"at max_msgs":          func(c *jetstream.StreamConfig) { c.Discard, c.MaxMsgs = jetstream.DiscardOld, 1000 },
			"max_msgs_per_subject": func(c *jetstream.StreamConfig) { c.MaxMsgsPerSubject = 10 },
			"allow_msg_ttl":        func(c *jetstream.StreamConfig) { c.AllowMsgTTL = true },
			"allow_rollup_hdrs":    func(c *jetstream.StreamConfig) { c.AllowRollup = true },
			"max_consumers is 2":   func(c *jetstream.StreamConfig) { c.MaxConsumers = 2 },
			"no_ack":               func(c *jetstream.StreamConfig) { c.NoAck = true },
		} {
			if err := remake(change); !errors.Is(err, journal.ErrSettings) || !strings.Contains(err.Error(), name) || !strings.Contains(err.Error(), reason) {
				t.Errorf("%s, %s: got %v", name, reason, err)
			}
		}
		if err := remake(func(c *jetstream.StreamConfig) { c.MaxBytes, c.Compression = 1<<20, jetstream.S2Compression }); err != nil {
			t.Errorf("%s, with a limit that refuses new messages: %v", name, err)
		}
	}
}

func TestALimitOnTheSizeOfDecisionsIsRefused(t *testing.T) {
	l := newLogs(t)
	config := must(l.js.Stream(t.Context(), cluster.DecisionStream())).CachedInfo().Config
	config.MaxMsgSize = 64 << 10
	must(l.js.UpdateStream(t.Context(), config))
	if _, err := journal.Create(t.Context(), l.conn, cluster, 0, ""); !errors.Is(err, journal.ErrSettings) || !strings.Contains(err.Error(), "max_msg_size") {
		t.Errorf("got %v", err)
	}
}

// olderConn replaces the version in a broker's greeting with another of the same length.
type olderConn struct{ net.Conn }

func (olderConn) Dial(network, address string) (net.Conn, error) {
	conn, err := net.Dial(network, address)
	return olderConn{conn}, err
}

func (c olderConn) Read(data []byte) (int, error) {
	n, err := c.Conn.Read(data)
	copy(data, regexp.MustCompile(`"version":"2\.\d\d`).ReplaceAll(data[:n], []byte(`"version":"2.11`)))
	return n, err
}

func TestAnOldBrokerIsRefused(t *testing.T) {
	conn := must(nats.Connect(brokertest.Outside(t, "jetstream {}").ClientURL(), nats.SetCustomDialer(olderConn{})))
	defer conn.Close()
	if err := journal.CheckBroker(t.Context(), conn, cluster, 1, ""); !errors.Is(err, journal.ErrSettings) || !strings.Contains(err.Error(), "version is 2.11") {
		t.Errorf("got %v", err)
	}
}

func TestALimitIsNeverSetBelowWhatTheLogHolds(t *testing.T) {
	l := newLogs(t)
	for range 100 {
		must(l.js.Publish(t.Context(), "allot.in.tick", nil))
	}
	size := must(l.Extents(t.Context())).Inputs.Bytes
	for _, c := range []struct{ asked, want uint64 }{{size / 2, 0}, {4 * size, 4 * size}, {size, 4 * size}, {2 * size, 2 * size}, {0, 0}} {
		must(0, l.LimitInputs(t.Context(), c.asked))
		if got := must(l.Extents(t.Context())).Inputs; got.Limit != c.want || got.First != 1 {
			t.Errorf("holding %d bytes, and asked for a limit of %d: %+v", size, c.asked, got)
		}
	}
}

func TestADuplicateWindowThatAllowsNoStreamIsRefused(t *testing.T) {
	conn := brokertest.Connect(t, brokertest.Outside(t, `jetstream {limits {duplicate_window: "50ms"}}`).ClientURL())
	if _, err := journal.Create(t.Context(), conn, cluster, 0, ""); !errors.Is(err, journal.ErrSettings) || !strings.Contains(err.Error(), "duplicate_window") {
		t.Errorf("got %v", err)
	}
}
