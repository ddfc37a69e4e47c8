package snapshot

import (
	"bufio"
	"bytes"
	"io"
	"reflect"
	"slices"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/allot/allot/events"
)

// maxShapes bounds the size of decoder.shapes.
const maxShapes = 1 << 16

// decoder decodes the joined data of the blocks.
type decoder struct {
	*msgpack.Decoder
	in *bufio.Reader
	// shapes caches resources by their encoded bytes, so that requests with equal resources share one map.
	shapes map[string]events.Resources
}

func newDecoder(r io.Reader) *decoder {
	in := bufio.NewReader(r)
	d := &decoder{msgpack.NewDecoder(in), in, map[string]events.Resources{}}
	d.SetCustomStructTag(tagName)
	return d
}

func decodeRecords[T any](d *decoder, records *[]T) error {
	length, err := d.DecodeArrayLen()
	if err != nil || length < 0 {
		return err
	}
	*records = make([]T, length)
	fields := fieldsOf(reflect.TypeFor[T]())
	for i := 0; err == nil && i < length; i++ {
		err = d.record(reflect.ValueOf(&(*records)[i]).Elem(), fields)
	}
	return err
}

func (d *decoder) record(v reflect.Value, fields []field) error {
	keys, err := d.DecodeMapLen()
	for i := -1; err == nil && keys > 0; keys-- {
		i, err = d.key(fields, i+1)
		switch {
		case err != nil:
		case i < 0:
			err = d.Skip()
		default:
			err = d.value(v.Field(i), &fields[i])
		}
	}
	return err
}

// key reads a key, and returns its index in fields, or -1 if it is unknown. Keys are written
// in order, so it first compares the raw bytes with fields[next:].
func (d *decoder) key(fields []field, next int) (int, error) {
	ahead, _ := d.in.Peek(d.in.Buffered()) // peeking at buffered bytes cannot fail
	for i := next; i < len(fields); i++ {
		if bytes.HasPrefix(ahead, fields[i].key) {
			_, err := d.in.Discard(len(fields[i].key))
			return i, err
		}
	}
	name, err := d.DecodeString()
	return slices.IndexFunc(fields, func(f field) bool { return f.name == name }), err
}

func (d *decoder) value(v reflect.Value, f *field) error {
	switch f.kind {
	case reflect.Struct:
		return d.record(v, f.fields)
	case reflect.String:
		text, err := d.DecodeString()
		v.SetString(text)
		return err
	case reflect.Int, reflect.Int32, reflect.Int64:
		n, err := d.DecodeInt64()
		v.SetInt(n)
		return err
	case reflect.Uint64:
		n, err := d.DecodeUint64()
		v.SetUint(n)
		return err
	case reflect.Bool:
		b, err := d.DecodeBool()
		v.SetBool(b)
		return err
	default:
		if resources, ok := v.Addr().Interface().(*events.Resources); ok {
			return d.resources(resources)
		}
		return d.DecodeValue(v)
	}
}

func (d *decoder) resources(r *events.Resources) error {
	raw, err := d.DecodeRaw()
	*r = d.shapes[string(raw)]
	if err != nil || *r != nil {
		return err
	}
	err = msgpack.Unmarshal(raw, r)
	if len(d.shapes) < maxShapes {
		d.shapes[string(raw)] = *r
	}
	return err
}
