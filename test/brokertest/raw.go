package brokertest

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"
)

// OddHeaders are header blocks that a broker may store, and that a reader could mistake for the broker's own or fail to parse.
var OddHeaders = []string{
	Header("Status: 100"), Header("Status: 204", "Description: EOB"), Header("Status: 400"), Header("Status: 404"),
	Header("Status: 408", "Nats-Pending-Messages: x", "Nats-Pending-Bytes: -1"), Header("Status: 409", "Description: Consumer Deleted"),
	Header("Status: 423"), Header("Status: 503"), Header("Status: fine"), Header("Nats-Pin-Id: 1"),
	Header("Nats-Stream: ALLOT_OUT", "Nats-Subject: allot.out.cluster", "Nats-Sequence: 1", "Nats-Time-Stamp: 2001-01-01T00:00:00Z"),
	Header("Nats-Sequence: 99999"), Header("Nats-Sequence: x"), Header("Nats-Time-Stamp: never"), Header("Nats-Num-Pending:"),
	Header("Status: 204", "Description: EOB", "Nats-Last-Sequence: 99999", ""), Header("Nats-Sequence: 99999", ""),
	Header("Nats-Batch-Sequence: 1"), Header("Nats-Batch-Sequence: 1", "Status: 404"), Header("Nats-Batch-Commit: 1"),
	Header("Nats-Batch-Id: a", "Nats-Batch-Sequence: 1", "Nats-Batch-Commit: 1", "no colon"), Header("X: y\nNats-Batch-Id: a"),
	Header("Nats-Rollup: all"), Header("Nats-TTL: 1s"), Header("Nats-TTL: never"), Header("Nats-Schedule: @every 1s"), Header("Nats-Incr: +1"),
	Header("Nats-Marker-Reason: Purge"), Header("KV-Operation: PURGE"), Header("Nats-Expected-Last-Sequence: x"),
	Header("Allot-Chain: "+strings.Repeat("0", 64), "Allot-Rules: 99"), Header("Big: " + strings.Repeat("x", 60_000)),
	Header("no colon"), Header("\xff\x00: \xfe"), "NATS/1.0 404 No Messages\r\n\r\n", "NATS/1.0 503\r\nX: y\r\n\r\n",
	"NATS/1.0\r\nStatus: 404\r\n", "NATS/1.0\nStatus: 404\n\n", "NATS/1.0", "HTTP/1.1 200 OK\r\n\r\n", "\r\n", "xy",
}

// Header makes a header block of some lines.
func Header(lines ...string) string {
	return "NATS/1.0\r\n" + strings.Join(lines, "\r\n") + "\r\n\r\n"
}

// Raw is a connection that sends what the NATS library would refuse to.
type Raw struct {
	t     testing.TB
	conn  net.Conn
	lines *bufio.Reader
}

const rawInbox = "_INBOX.raw"

// Dial connects to a host:port until the test ends.
func Dial(t testing.TB, address string) *Raw {
	t.Helper()
	conn, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	r := &Raw{t: t, conn: conn, lines: bufio.NewReader(conn)}
	r.write("CONNECT {\"verbose\":false,\"headers\":true}\r\nSUB %s 1\r\n", rawInbox)
	return r
}

// Send publishes a message, and does not wait. The reply subject and the header block may be empty.
func (r *Raw) Send(subject, reply, header string, body []byte) {
	r.t.Helper()
	r.write("HPUB %s %s %d %d\r\n%s%s\r\n", subject, reply, len(header), len(header)+len(body), header, body)
}

// Store publishes a message to a stream, and returns its sequence, or 0 if it was refused.
func (r *Raw) Store(subject, header string, body []byte) uint64 {
	r.t.Helper()
	r.Send(subject, rawInbox, header, body)
	for line := ""; !strings.HasPrefix(line, "MSG "); {
		line = r.readLine()
		if line == "PING\r\n" {
			r.write("PONG\r\n")
		}
	}
	var ack struct{ Seq uint64 }
	_ = json.Unmarshal([]byte(r.readLine()), &ack) // the ack of a batch's first message is empty
	return ack.Seq
}

func (r *Raw) write(format string, args ...any) {
	r.t.Helper()
	if _, err := fmt.Fprintf(r.conn, format, args...); err != nil {
		r.t.Fatal(err)
	}
}

func (r *Raw) readLine() string {
	r.t.Helper()
	_ = r.conn.SetReadDeadline(time.Now().Add(time.Minute)) // fails only if the read does
	line, err := r.lines.ReadString('\n')
	if err != nil {
		r.t.Fatal(err)
	}
	return line
}
