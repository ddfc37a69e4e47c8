package events

import (
	"bytes"
	"io"
	"unicode/utf8"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

// wellFormedMsgpack reports whether data is exactly one value, with true lengths and bounded nesting, and
// so is safe for the library to decode. It runs on every decision that is read, so it builds no values.
func wellFormedMsgpack(data []byte, nesting int) bool {
	w := msgpackWalker{data: data, unread: bytes.NewReader(data), dec: msgpack.GetDecoder()}
	defer msgpack.PutDecoder(w.dec)
	w.dec.Reset(w.unread)
	return w.value(nesting) && w.unread.Len() == 0
}

type msgpackWalker struct {
	data   []byte
	unread *bytes.Reader
	dec    *msgpack.Decoder
}

func (w msgpackWalker) value(nesting int) bool {
	code, err := w.dec.PeekCode()
	switch {
	case err != nil || msgpcode.IsExt(code):
		return false
	case msgpcode.IsString(code) || msgpcode.IsBin(code):
		return w.text()
	case isMsgpackMap(code):
		entries, err := w.dec.DecodeMapLen()
		return err == nil && w.values(2*entries, nesting)
	case isMsgpackList(code):
		items, err := w.dec.DecodeArrayLen()
		return err == nil && w.values(items, nesting)
	}
	return w.dec.Skip() == nil
}

func (w msgpackWalker) values(count, nesting int) bool {
	ok := count >= 0 && nesting > 0
	for i := 0; ok && i < count; i++ {
		ok = w.value(nesting - 1)
	}
	return ok
}

func (w msgpackWalker) text() bool {
	length, err := w.dec.DecodeBytesLen()
	rest := w.data[len(w.data)-w.unread.Len():]
	if err != nil || length < 0 || length > len(rest) || !utf8.Valid(rest[:length]) {
		return false
	}
	_, err = w.unread.Seek(int64(length), io.SeekCurrent)
	return err == nil
}
