// Package chain computes the hashes that tie each decision to all the decisions
// and inputs before it. It does no I/O, so the server and offline tools agree.
//
// The hashes are stored, so their form must never change.
package chain

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"

	"github.com/allot/allot/events"
)

// Hash is a link of a chain. The zero Hash is what comes before the first link.
type Hash [sha256.Size]byte

// String writes the hash in hex, as [events.ChainHeader] holds it.
func (h Hash) String() string { return hex.EncodeToString(h[:]) }

func Parse(text string) (Hash, error) {
	raw, err := hex.DecodeString(text)
	if err != nil || len(raw) != sha256.Size {
		return Hash{}, fmt.Errorf("a chain value is %d hex digits", 2*sha256.Size)
	}
	return Hash(raw), nil
}

// Input extends the running hash of all inputs by one. It hashes the body's canonical form, so an
// exported log has the same hashes as the stored one.
func Input(previous Hash, m events.Message) Hash {
	form := "json"
	body, ok := m.Canonical()
	if !ok {
		form, body = "raw", m.Data
	}
	return sum(previous[:], number(m.Seq), number(uint64(m.Time)), []byte(m.Subject), []byte(form), body)
}

// Decision extends the chain by one decision, given as it is stored. Inputs is
// the running hash of all inputs up to and including its cause.
func Decision(previous, inputs Hash, rules int, subject string, body []byte) Hash {
	return sum(previous[:], inputs[:], number(uint64(rules)), []byte(subject), body)
}

// sum prefixes each part with its length, so that moving a byte to the next part changes the hash.
func sum(parts ...[]byte) Hash {
	joined := make([]byte, 0, 1024)
	for _, part := range parts {
		joined = append(binary.BigEndian.AppendUint64(joined, uint64(len(part))), part...)
	}
	return sha256.Sum256(joined)
}

func number(n uint64) []byte { return binary.BigEndian.AppendUint64(nil, n) }
