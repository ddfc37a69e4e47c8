package events

import (
	"reflect"
	"strings"
	"testing"
)

func FuzzPlainJSONAgreesWithTokens(f *testing.F) {
	for _, text := range []string{
		`{}`, `2.50`, `"4Gi"`, `null`, ` { "b" : [ 1e3 , -0, true,false , null, [], {} ] ,"a":{"":"x, y: ]}é"} } `,
		`{"a":1,"a":2}`, `{"a":"\""}`, `{"a":1}{`, `{"a" 1}`,
		strings.Repeat("[", maxNesting) + strings.Repeat("]", maxNesting),
		strings.Repeat("[", maxNesting+1) + strings.Repeat("]", maxNesting+1),
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		data := []byte(strings.ToValidUTF8(text, "?"))
		got, ok := parsePlainJSON(data)
		want, err := parseJSONTokens(data)
		if ok != (err == nil && !strings.Contains(text, `\`)) || ok && !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %v, %t, and the tokens give %v, %v", data, got, ok, want, err)
		}
	})
}
