package logfile

import (
	"bytes"
	"encoding/json"
	"math/big"
	"regexp"
)

// Normal writes a JSON value in a form that does not depend on the order of
// its keys, its spacing, its escapes or the spelling of its numbers.
func Normal(text []byte) ([]byte, error) {
	if err := json.Unmarshal(text, new(json.RawMessage)); err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(plainNumbers(text)))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		return nil, err
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSpace(out.Bytes()), err
}

// plainNumbers writes each number of valid JSON with no exponent and no needless zero: 2 for 2.0, and 0.5 for 5e-1.
func plainNumbers(text []byte) []byte {
	var out []byte
	copied := 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case c == '-' || '0' <= c && c <= '9':
			end := len(text) - len(bytes.TrimLeft(text[i:], "0123456789+-.eE"))
			if plain := plainNumber(text[i:end]); !bytes.Equal(plain, text[i:end]) {
				out, copied = append(append(out, text[copied:i]...), plain...), end
			}
			i = end - 1
		}
	}
	if out == nil {
		return text
	}
	return append(out, text[copied:]...)
}

// shortNumber matches the numbers that are safe to expand, unlike 1e999999999.
var shortNumber = regexp.MustCompile(`^[-\d.]{1,40}([eE][-+]?0?[0-2]?\d)?$`)

func plainNumber(number []byte) []byte {
	if !bytes.ContainsAny(number, "-.eE") || !shortNumber.Match(number) {
		return number
	}
	exact, _ := new(big.Rat).SetString(string(number))
	places, _ := exact.FloatPrec()
	return []byte(exact.FloatString(places))
}
