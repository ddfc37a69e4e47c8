package events

import (
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/vmihailenco/msgpack/v5"
)

// binder fills this package's structs from a value. It refuses unknown keys, values of the
// wrong type and numbers that would overflow. It treats a null as a missing key.
type binder struct {
	// config accepts what people type in files: keys and choices in any letter case, - for _, a
	// number as a name, and a single name in place of a list.
	config bool
	// trusted skips the limits on inputs. It is for data that Allot wrote, in which totals may exceed them.
	trusted bool
}

// selfBinding is a type that has its own wire format, and binds itself.
type selfBinding interface {
	bind(binder, value) *Error
}

// choice is a string type with a fixed set of values.
type choice interface {
	choices() []string
}

func bindJSON(data []byte, target selfBinding) error {
	v, err := parseJSON(data)
	return bindTrusted(v, err, target)
}

func bindMsgpack(dec *msgpack.Decoder, target selfBinding) error {
	v, err := msgpackParser{dec, maxEncodedConfigBytes}.value(0)
	return bindTrusted(v, err, target)
}

func bindTrusted(v value, err *Error, target selfBinding) error {
	if err == nil && v.kind != nullValue {
		err = target.bind(binder{trusted: true}, v)
	}
	return err.orNil()
}

func (b binder) bind(v value, target reflect.Value) *Error {
	if self, ok := target.Addr().Interface().(selfBinding); ok {
		return self.bind(b, v)
	}
	switch target.Kind() {
	case reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		return b.bind(v, target.Elem())
	case reflect.Struct:
		return b.bindStruct(v, target)
	case reflect.Map:
		return b.bindMap(v, target)
	case reflect.Slice:
		return b.bindList(v, target)
	case reflect.String:
		return b.bindString(v, target)
	case reflect.Bool:
		if v.kind != boolValue {
			return v.expected("true or false")
		}
		target.SetBool(v.text == "true")
		return nil
	default:
		return bindInteger(v, target)
	}
}

func (b binder) bindStruct(v value, target reflect.Value) *Error {
	if v.kind != mapValue {
		return v.expected("a map")
	}
	keys := keysOf(target.Type())
	var seen uint64
	for _, item := range v.items {
		i := slices.Index(keys, b.spelling(item.key))
		switch {
		case i < 0:
			return failf(CodeUnknownKey, "unknown key; %s", suggest(item.key, keys)).at(item.key)
		case seen&(1<<i) != 0:
			return invalidf("%s is given twice", keys[i]).at(item.key)
		case item.kind != nullValue:
			if err := b.bind(item, target.Field(i)); err != nil {
				return err.at(item.key)
			}
		}
		seen |= 1 << i
	}
	return nil
}

func (b binder) spelling(word string) string {
	if b.config {
		return strings.ReplaceAll(strings.ToLower(word), "-", "_")
	}
	return word
}

var structKeys sync.Map // reflect.Type to []string

// keysOf returns the wire name of each field of a struct. Callers index fields by it, so fields tagged "-" must come last.
func keysOf(t reflect.Type) []string {
	if keys, known := structKeys.Load(t); known {
		return keys.([]string)
	}
	var keys []string
	for field := range t.Fields() {
		if key, _, _ := strings.Cut(field.Tag.Get(tagName), ","); key != "-" {
			keys = append(keys, key)
		}
	}
	structKeys.Store(t, keys)
	return keys
}

func (b binder) bindMap(v value, target reflect.Value) *Error {
	if v.kind != mapValue {
		return v.expected("a map")
	}
	target.Set(reflect.MakeMapWithSize(target.Type(), len(v.items)))
	for _, item := range v.items {
		element := reflect.New(target.Type().Elem()).Elem()
		if err := b.bind(item, element); err != nil {
			return err.at(item.key)
		}
		target.SetMapIndex(reflect.ValueOf(item.key), element)
	}
	return nil
}

func (b binder) bindList(v value, target reflect.Value) *Error {
	items := v.items
	if b.config && v.kind == stringValue && target.Type().Elem().Kind() == reflect.String {
		items = []value{v}
	} else if v.kind != listValue {
		return v.expected("a list")
	}
	// Grow the list one valid item at a time, so that a long list of junk allocates nothing.
	target.Set(reflect.MakeSlice(target.Type(), 0, 0))
	for i, item := range items {
		target.Grow(1)
		target.SetLen(i + 1)
		if err := b.bind(item, target.Index(i)); err != nil {
			return err.at(index(i))
		}
	}
	return nil
}

func (b binder) bindString(v value, target reflect.Value) *Error {
	if v.kind != stringValue && (!b.config || v.kind != numberValue) {
		return v.expected("a string")
	}
	text := v.text
	if c, ok := target.Addr().Interface().(choice); ok {
		text = b.spelling(text)
		if !slices.Contains(c.choices(), text) {
			return invalidf("there is no %s; %s", quote(v.text), suggest(v.text, c.choices()))
		}
	}
	target.SetString(text)
	return nil
}

// bindInteger accepts 2.0 for 2, since some languages send every number as a float.
func bindInteger(v value, target reflect.Value) *Error {
	if v.kind != numberValue {
		return v.expected("a whole number")
	}
	digits, negative := strings.CutPrefix(v.text, "-")
	size, notPlain := strconv.ParseInt(digits, 10, 64)
	if notPlain != nil {
		exact, _, err := splitDecimal(digits)
		if err != nil || !exact.IsInt() {
			return v.expected("a whole number")
		}
		size = math.MaxInt64
		if exact.Num().IsInt64() {
			size = exact.Num().Int64()
		}
	}
	if negative {
		size = -size
	}
	bits := 32
	if target.Type() == reflect.TypeFor[Time]() {
		bits = 53
	}
	if limit := int64(1) << (bits - 1); size < -limit || size >= limit {
		err := v.expected("a whole number that fits in " + strconv.Itoa(bits) + " bits")
		err.Code = CodeTooLarge
		return err
	}
	target.SetInt(size)
	return nil
}
