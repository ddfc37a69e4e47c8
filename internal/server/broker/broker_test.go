package broker

import (
	"log/slog"
	"net"
	"strings"
	"testing"
)

var quiet = slog.New(slog.DiscardHandler)

func TestSyncsEveryWriteToFiles(t *testing.T) {
	b, err := Start(nil, t.TempDir(), "127.0.0.1:0", quiet)
	if err != nil {
		t.Fatal(err)
	}
	defer b.Close()
	if config := b.server.JetStreamConfig(); config == nil || !config.SyncAlways {
		t.Errorf("JetStream runs with %+v", config)
	}
	if addr := b.server.Addr().(*net.TCPAddr); !addr.IP.IsLoopback() || !strings.HasSuffix(b.URL(), addr.String()) {
		t.Errorf("it listens on %v, and gives %s as its URL", addr, b.URL())
	}
}

func TestBadAddressIsNamed(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	for address, cause := range map[string]string{
		taken.Addr().String(): "already in use",
		"127.0.0.1":           "missing port",
		"127.0.0.1:70000":     "invalid port",
	} {
		_, err := Start(nil, t.TempDir(), address, quiet)
		if err == nil || !strings.Contains(err.Error(), address) || !strings.Contains(err.Error(), cause) {
			t.Errorf("on %s: got %v, want the address and %q", address, err, cause)
		}
	}
}
