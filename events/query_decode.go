package events

import (
	"bytes"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// DecodeQuery decodes and validates a query. The data is a JSON object of parameters, or is empty. Any error is an [*Error].
func DecodeQuery(name QueryName, data []byte) (Query, error) {
	if len(bytes.TrimSpace(data)) == 0 {
		return bindQuery(name, nil)
	}
	limit := MaxBodyBytes
	if name == QueryDryRun {
		limit = maxEncodedConfigBytes
	}
	parameters, err := parseBody(data, limit)
	if err != nil {
		return nil, err
	}
	return bindQuery(name, parameters.items)
}

// DecodeURLQuery is [DecodeQuery] for the parameters of a URL.
func DecodeURLQuery(name QueryName, values map[string][]string) (Query, error) {
	var parameters []value
	for _, key := range sortedKeys(values) {
		if len(values[key]) != 1 {
			return nil, invalidf("give it just once").at(key)
		}
		parameters = append(parameters, value{kind: stringValue, key: key, text: values[key][0]})
	}
	return bindQuery(name, parameters)
}

func bindQuery(name QueryName, parameters []value) (Query, error) {
	if newQuery[name] == nil {
		return nil, failf(CodeNotFound, "there is no query %s; %s", quote(string(name)), suggest(string(name), sortedKeys(newQuery)))
	}
	q := newQuery[name]()
	if plan, ok := q.(*PlanQuery); ok {
		var err *Error
		parameters, err = plan.bindRequest(parameters)
		if err != nil {
			return nil, err
		}
	}
	fields := reflect.ValueOf(q).Elem()
	keys := keysOf(fields.Type())
	for _, p := range parameters {
		var err *Error
		switch i := slices.Index(keys, p.key); {
		case i < 0:
			err = failf(CodeUnknownKey, "unknown parameter; %s", suggest(p.key, keys))
		case p.kind != nullValue:
			err = bindParameter(p, fields.Field(i))
		}
		if err != nil {
			return nil, err.at(p.key)
		}
	}
	if err := checkQuery(q); err != nil {
		return nil, err
	}
	return q, nil
}

// bindParameter also accepts a number, a boolean or a config as a string, since a URL has only strings.
func bindParameter(v value, field reflect.Value) *Error {
	switch field := field.Addr().Interface().(type) {
	case *When:
		return field.bind(v)
	case *Time:
		return bindTime(v, field)
	case *Duration:
		return field.bind(binder{}, v)
	case *Grouping:
		return field.bind(binder{}, v)
	case *Map[string], *Map[Values], *Resources:
		return bindPairs(v, field)
	}
	switch field.Kind() {
	case reflect.String:
		return binder{}.bindString(v, field)
	case reflect.Pointer:
		if v.kind == stringValue {
			var err *Error
			v, err = parseBody([]byte(v.text), MaxConfigBytes)
			if err != nil {
				return err
			}
		}
		return binder{config: true}.bind(v, field)
	case reflect.Bool:
		if v.kind == stringValue && v.text == "" { // as in ?all
			v.text = "true"
		}
		set, err := strconv.ParseBool(v.text)
		if err != nil {
			return v.expected("true or false")
		}
		field.SetBool(set)
	default:
		n, err := parseNumber(v.text)
		if err != nil || n.millionths != 0 {
			return v.expected("a whole number, 0 or more")
		}
		field.Set(reflect.ValueOf(n.units).Convert(field.Type()))
	}
	return nil
}

// bindTime reads a parameter that is in Unix milliseconds or in RFC 3339.
func bindTime(v value, t *Time) *Error {
	if at, isTime := When(v.text).Time(); isTime {
		*t = at
		return nil
	}
	n, err := parseNumber(v.text)
	if err != nil || n.millionths != 0 {
		return v.expected(`Unix milliseconds, or a time such as "2026-03-01T00:00:00Z"`)
	}
	*t = Time(n.units)
	return nil
}

// bindPairs binds a parameter to the map that target points at.
func bindPairs(v value, target any) *Error {
	v, err := parseLabels(v)
	if err != nil {
		return err
	}
	return binder{}.bind(v, reflect.ValueOf(target).Elem())
}

// parseLabels makes a map of a string, which is one in JSON or a list such as "team=vision,run=7".
func parseLabels(v value) (labels value, err *Error) {
	switch text := strings.TrimSpace(v.text); {
	case v.kind != stringValue:
		labels = v
	case strings.HasPrefix(text, "{"):
		labels, err = parseJSON([]byte(text))
	default:
		labels, err = parsePairs(text)
	}
	labels.key = v.key
	return labels, err
}

func parsePairs(text string) (value, *Error) {
	pairs := value{kind: mapValue}
	for pair := range strings.FieldsFuncSeq(text, func(c rune) bool { return c == ',' }) {
		key, text, found := strings.Cut(pair, "=")
		item := value{kind: stringValue, key: strings.TrimSpace(key), text: strings.TrimSpace(text)}
		switch {
		case !found:
			return pairs, invalidf("expected KEY=VALUE, got %s; if a value has a comma, give a map in JSON", quote(pair))
		case slices.ContainsFunc(pairs.items, func(earlier value) bool { return earlier.key == item.key }):
			return pairs, invalidf("%s is given twice", quote(item.key))
		case len(pairs.items) == maxLabels:
			return pairs, failf(CodeTooLarge, "a list has at most %d pairs", maxLabels)
		}
		pairs.items = append(pairs.items, item)
	}
	return pairs, nil
}
