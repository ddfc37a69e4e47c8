package events

import (
	"strings"
	"testing"
)

// The chain hashes canonical forms and the messages of rejections. If an upgrade
// of the tokenizer fails a test in this file, mend the parser and not the test.

func nestedLists(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func TestCanonicalFormsOfJSON(t *testing.T) {
	for body, want := range map[string]string{
		" {\t}\r\n": `{}`,
		`{ "b" : [ true,false , null, [], {} ] ,"a":{"":"x, y: ]}é"} }`: `{"a":{"":"x, y: ]}é"},"b":[true,false,null,[],{}]}`,
		`{"a":[-0,2.50,1E+3,1e999,123456789012345678901234567890]}`:     `{"a":[-0,2.50,1E+3,1e999,123456789012345678901234567890]}`,
		`{"\u0062":1,"a":2,"B":3}`:                                      `{"B":3,"a":2,"b":1}`,
		`{"a":"\"\\\/\b\n\u0000\u007F\u00e9\u2028<"}`:                   `{"a":"\"\\/\u0008\u000a\u0000\u007fé` + "\u2028" + `<"}`,
		`{"a":"\ud83d\uDE00"}`:                                          "{\"a\":\"\U0001F600\"}",
		`{"a":["\ud800","\udc00x","\ud800\u0041","\ud800\n"]}`:          "{\"a\":[\"\uFFFD\",\"\uFFFDx\",\"\uFFFDA\",\"\uFFFD\\u000a\"]}",
		`{"a":["\ud800\ud800\udc00","\udc00\ud800"]}`:                   "{\"a\":[\"\uFFFD\U00010000\",\"\uFFFD\uFFFD\"]}",
		`{"a":` + nestedLists(63) + `}`:                                 `{"a":` + nestedLists(63) + `}`,
	} {
		m := Message{Subject: "allot.in.tick", Data: []byte(body)}
		got, exists := m.Canonical()
		if !exists || string(got) != want {
			t.Errorf("%q: got %q, %t; want %q", body, got, exists, want)
		}
		if string(m.Data) != body {
			t.Errorf("parsing changed %q to %q", body, m.Data)
		}
	}
}

func TestMessagesForMalformedJSON(t *testing.T) {
	for want, bodies := range map[string][]string{
		"the JSON is cut short": {
			`{`, `{"a`, `{"a" `, `{"a": `, `{"a":1`, `{"a":1 , `, `{"a":[`, `{"a":[1,`, `{"a":tr`, `{"a":-`, `{"a":1.`, `{"a":1e+`,
			`{"a":"\`, `{"a":"\u12`, `{"a":"\ud800`, `{"a":"\ud800\u00`,
		},
		"the JSON is not valid after byte 1": {`{]`, `{,`, `{:`, `{a:1}`, `{1:1}`, `{tr`, `{-`, `{[`, `{{}}`, `{"\x":1}`},
		"the JSON is not valid after byte 5": {
			`{"a" 1}`, `{"a" "b`, `{"a" ,1}`, `{"a" }`, `{"a":}`, `{"a"::1}`, `{"a":,`, `{"a":trve}`, `{"a":NaN}`, `{"a":+1}`, `{"a":.5}`,
			`{"a":1.}`, `{"a":1ex}`, `{"a":"\u12x`, `{"a":"\ud800\x"}`, "{\"a\":\"\n\"}", "{\"a\":\f1}",
		},
		"the JSON is not valid after byte 6": {`{"a":01}`, `{"a":1]`, `{"a":1:`, `{"a":1"b":2}`, `{"a":[}`, `{"a":[,1]}`},
		"the JSON is not valid after byte 9": {`{"a":1 , }`, `{"a":1 , ,`, `{"a":1 , nu`, `{"a":[1, ]}`, `{"a":truex}`},

		"the JSON goes on after its end, at byte 2":               {`{}}`, `{} {}`, `{} ,`, `{} "a`, "{}\x00"},
		"the JSON is not UTF-8":                                   {"{\"a\":\"\xed\xa0\x80\"}", "{]\xff"},
		"the body is neither a JSON object nor a MessagePack map": {"\ufeff{}"},

		// A duplicate is found when its object closes, and so before any later error.
		`the key "a" is given twice`:           {`{"b":1,"b":1,"a":1,"\u0061":1}`, `{"x":{"a":1,"a":1}]`, `{"a":1,"a":1} x`},
		`the key "\ufffd" is given twice`:      {`{"\ud800":1,"\udc00":1}`},
		"the JSON is not valid after byte 12":  {`{"a":1,"a":1]`},
		"the body is nested more than 64 deep": {`{"a":` + nestedLists(64) + `}`, `{"a":` + strings.Repeat("[", 20_000)},
	} {
		for _, body := range bodies {
			err, _ := decode("tick", []byte(body)).(*Error)
			if err == nil || err.Error() != want {
				t.Errorf("%.80q: got %v, want %s", body, err, want)
			}
		}
	}
}
