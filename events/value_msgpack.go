package events

import (
	"bytes"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

func isMsgpackMap(code byte) bool {
	return msgpcode.IsFixedMap(code) || code == msgpcode.Map16 || code == msgpcode.Map32
}

func isMsgpackList(code byte) bool {
	return msgpcode.IsFixedArray(code) || code == msgpcode.Array16 || code == msgpcode.Array32
}

// msgpackParser builds a value, and checks each declared length and the depth. The library
// alone would allocate whatever a message declares, and recurse without limit.
type msgpackParser struct {
	dec   *msgpack.Decoder
	limit int // no length can be more than this
}

func parseMsgpack(data []byte) (value, *Error) {
	unread := bytes.NewReader(data)
	dec := msgpack.GetDecoder()
	defer msgpack.PutDecoder(dec)
	dec.Reset(unread)
	v, err := msgpackParser{dec, len(data)}.value(0)
	if err == nil && unread.Len() > 0 {
		err = failf(CodeMalformed, "the MessagePack goes on after its end, at byte %d", len(data)-unread.Len())
	}
	return v, err
}

func cutShort() *Error { return failf(CodeMalformed, "the MessagePack is cut short") }

func (p msgpackParser) value(depth int) (value, *Error) {
	code, err := p.dec.PeekCode()
	switch {
	case err != nil:
		return value{}, cutShort()
	case isMsgpackMap(code) || isMsgpackList(code):
		return p.container(isMsgpackMap(code), depth+1)
	case msgpcode.IsString(code) || msgpcode.IsBin(code):
		return p.text()
	case msgpcode.IsExt(code) || code == 0xc1:
		return value{}, failf(CodeMalformed, "the MessagePack has the type %#x, which no input uses", code)
	}
	return p.scalar()
}

func (p msgpackParser) container(isMap bool, depth int) (value, *Error) {
	if depth > maxNesting {
		return value{}, tooDeep()
	}
	readLength := p.dec.DecodeArrayLen
	if isMap {
		readLength = p.dec.DecodeMapLen
	}
	length, err := readLength()
	if err != nil || length < 0 || length > p.limit {
		return value{}, cutShort()
	}
	items := make([]value, 0, min(length, 16))
	for range length {
		item, err := p.item(isMap, depth)
		if err != nil {
			return value{}, err
		}
		items = append(items, item)
	}
	if isMap {
		return newMap(items)
	}
	return value{kind: listValue, items: items}, nil
}

func (p msgpackParser) item(keyed bool, depth int) (item value, err *Error) {
	var key value
	if keyed {
		key, err = p.value(depth)
		if err != nil {
			return value{}, err
		}
		if key.kind != stringValue {
			return value{}, failf(CodeMalformed, "the MessagePack has a key that is not a string")
		}
	}
	item, err = p.value(depth)
	item.key = key.text
	return item, err
}

func (p msgpackParser) text() (value, *Error) {
	length, err := p.dec.DecodeBytesLen()
	if err != nil || length < 0 || length > p.limit {
		return value{}, cutShort()
	}
	text := make([]byte, length)
	if p.dec.ReadFull(text) != nil {
		return value{}, cutShort()
	}
	if !utf8.Valid(text) {
		return value{}, failf(CodeMalformed, "the MessagePack has a string that is not UTF-8")
	}
	return value{kind: stringValue, text: string(text)}, nil
}

func (p msgpackParser) scalar() (value, *Error) {
	code, _ := p.dec.PeekCode()
	scalar, err := p.dec.DecodeInterfaceLoose()
	if err != nil {
		return value{}, cutShort()
	}
	switch scalar := scalar.(type) {
	case bool:
		return value{kind: boolValue, text: strconv.FormatBool(scalar)}, nil
	case int64:
		return value{kind: numberValue, text: strconv.FormatInt(scalar, 10)}, nil
	case uint64:
		return value{kind: numberValue, text: strconv.FormatUint(scalar, 10)}, nil
	case float64:
		return floatValue(scalar, code == msgpcode.Float)
	}
	return value{}, nil
}

// floatValue converts a float to the shortest decimal that reads back as the same float, which is what the sender wrote.
func floatValue(f float64, single bool) (value, *Error) {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return value{}, failf(CodeMalformed, "the MessagePack has %v for a number", f)
	}
	bits, format := 64, byte('f')
	if single && f != math.Trunc(f) {
		bits = 32
	}
	if size := math.Abs(f); size > 1e20 || size != 0 && size < 1e-9 {
		format = 'e'
	}
	return value{kind: numberValue, text: strconv.FormatFloat(f, format, -1, bits)}, nil
}
