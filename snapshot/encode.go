package snapshot

import (
	"bufio"
	"io"
	"reflect"

	"github.com/vmihailenco/msgpack/v5"
)

const tagName = "json"

// encoder encodes the data that goes into the blocks.
type encoder struct {
	*msgpack.Encoder
	out *bufio.Writer
}

func newEncoder(w io.Writer) encoder {
	out := bufio.NewWriterSize(w, blockBytes)
	e := encoder{msgpack.NewEncoder(out), out}
	e.SetCustomStructTag(tagName)
	e.UseCompactInts(true)
	return e
}

func encodeRecords[T any](e encoder, records []T) error {
	if records == nil {
		return e.EncodeNil()
	}
	fields, err := fieldsOf(reflect.TypeFor[T]()), e.EncodeArrayLen(len(records))
	for i := 0; err == nil && i < len(records); i++ {
		err = e.record(reflect.ValueOf(&records[i]).Elem(), fields)
	}
	return err
}

func (e encoder) record(v reflect.Value, fields []field) error {
	keys := 0
	for i := range fields {
		if !fields[i].omits(v.Field(i)) {
			keys++
		}
	}
	err := e.EncodeMapLen(keys)
	for i := 0; err == nil && i < len(fields); i++ {
		if f := &fields[i]; !f.omits(v.Field(i)) {
			_, _ = e.out.Write(f.key) // the next write repeats any error
			err = e.value(v.Field(i), f)
		}
	}
	return err
}

func (e encoder) value(v reflect.Value, f *field) error {
	switch f.kind {
	case reflect.Struct:
		return e.record(v, f.fields)
	case reflect.String:
		return e.EncodeString(v.String())
	case reflect.Int, reflect.Int32, reflect.Int64:
		return e.EncodeInt(v.Int())
	case reflect.Uint64:
		return e.EncodeUint(v.Uint())
	case reflect.Bool:
		return e.EncodeBool(v.Bool())
	default:
		return e.EncodeValue(v)
	}
}
