package events

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/vmihailenco/msgpack/v5"
)

// One set of struct tags serves both encodings.
const tagName = "json"

// Map is a map that is always encoded in the order of its keys, so that equal
// values have equal bytes.
type Map[V any] map[string]V

// EncodeMsgpack implements msgpack.CustomEncoder.
func (m Map[V]) EncodeMsgpack(enc *msgpack.Encoder) error {
	return encodeEntries(enc, sortedKeys(m), func(key string) error { return enc.Encode(m[key]) })
}

func encodeEntries(enc *msgpack.Encoder, keys []string, encodeValue func(key string) error) error {
	if err := enc.EncodeMapLen(len(keys)); err != nil {
		return err
	}
	for _, key := range keys {
		if err := enc.EncodeString(key); err != nil {
			return err
		}
		if err := encodeValue(key); err != nil {
			return err
		}
	}
	return nil
}

func sortedKeys[M ~map[K]V, K ~string, V any](m M) []string {
	keys := make([]string, 0, len(m))
	for key := range m {
		keys = append(keys, string(key))
	}
	slices.Sort(keys)
	return keys
}

// encode writes one of this package's types as MessagePack.
func encode(v any) []byte {
	buf := bytes.NewBuffer(make([]byte, 0, 256))
	enc := msgpack.GetEncoder()
	defer msgpack.PutEncoder(enc)
	enc.Reset(buf)
	enc.SetCustomStructTag(tagName)
	enc.UseCompactInts(true)
	if err := enc.Encode(v); err != nil {
		// Writing to memory fails only for a type that cannot be encoded, whatever its value.
		panic(fmt.Sprintf("events: encoding %T: %v", v, err))
	}
	return buf.Bytes()
}

// decodeLeniently fills v, and skips unknown keys. The data must have passed wellFormedMsgpack.
func decodeLeniently(data []byte, v any) error {
	dec := msgpack.GetDecoder()
	defer msgpack.PutDecoder(dec)
	dec.Reset(bytes.NewReader(data))
	dec.SetCustomStructTag(tagName)
	return dec.Decode(v)
}
