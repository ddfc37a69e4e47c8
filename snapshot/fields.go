package snapshot

import (
	"reflect"
	"strings"

	"github.com/vmihailenco/msgpack/v5"
)

// field describes one key of a record. The msgpack library looks up the struct's fields, and
// each key among them, for every record. Doing that once for a whole list gives the same
// bytes. With the sharing in decoder.shapes, it halves the time to decode a checkpoint.
type field struct {
	key       []byte // as it is encoded
	name      string
	omitEmpty bool
	// kind is Invalid for a type that encodes itself.
	kind   reflect.Kind
	fields []field // the fields of a nested struct
}

// fieldsOf describes a struct whose fields are all tagged, and none of them embedded.
func fieldsOf(t reflect.Type) (fields []field) {
	for declared := range t.Fields() {
		name, options, _ := strings.Cut(declared.Tag.Get(tagName), ",")
		key, _ := msgpack.Marshal(name) // a string cannot fail
		f := field{key: key, name: name, omitEmpty: options == "omitempty"}
		if !declared.Type.Implements(reflect.TypeFor[msgpack.CustomEncoder]()) {
			f.kind = declared.Type.Kind()
		}
		if f.kind == reflect.Struct {
			f.fields = fieldsOf(declared.Type)
		}
		fields = append(fields, f)
	}
	return fields
}

func (f *field) omits(v reflect.Value) bool {
	return f.omitEmpty && (v.IsZero() || (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && v.Len() == 0)
}
