package events

import (
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"github.com/vmihailenco/msgpack/v5"
)

const million = 1_000_000

// Number is a non-negative decimal, exact to a millionth. On the wire it is a plain number.
type Number struct {
	units      int64
	millionths int32
}

// Whole returns n as a Number.
func Whole(n int) Number { return Number{units: int64(n)} }

// ParseNumber reads a decimal such as "1.5", and truncates it to a millionth. It first
// corrects floating-point error, so that 0.7999999999999999 reads as 0.8.
func ParseNumber(text string) (Number, error) {
	n, err := parseNumber(text)
	return n, err.orNil()
}

func parseNumber(text string) (Number, *Error) {
	exact, suffix, err := splitDecimal(text)
	if err != nil {
		return Number{}, err
	}
	if suffix != "" {
		return Number{}, invalidf("expected a plain number, got %s", quote(text))
	}
	removeNoise(exact.Mul(exact, big.NewRat(million, 1)), float32Noise)
	millionths := new(big.Int).Quo(exact.Num(), exact.Denom())
	units, rest := new(big.Int).QuoRem(millionths, big.NewInt(million), new(big.Int))
	if !units.IsInt64() {
		return Number{}, failf(CodeTooLarge, "%s is too large", quote(text))
	}
	return Number{units.Int64(), int32(rest.Int64())}, nil
}

// The pattern bounds the digits, so that a text such as 1e999999999 cannot make big.Rat do unbounded work.
var decimalPattern = regexp.MustCompile(
	`^\s*([-+]?(?:\d{1,40}(?:\.\d{0,80})?|\.\d{1,80})(?:[eE][-+]?\d{1,3})?)\s*([A-Za-z%]*)\s*$`)

// splitDecimal is splitSigned for a number that must not be negative.
func splitDecimal(text string) (*big.Rat, string, *Error) {
	exact, suffix, err := splitSigned(text)
	if err == nil && exact.Sign() < 0 {
		return nil, "", negative(text)
	}
	return exact, suffix, err
}

func negative(text string) *Error { return invalidf("%s is negative", quote(text)) }

// splitSigned reads a number exactly, and returns the unit that follows it.
func splitSigned(text string) (*big.Rat, string, *Error) {
	match := decimalPattern.FindStringSubmatch(text)
	if match == nil {
		return nil, "", invalidf("expected a number such as 2 or 0.5, got %s", quote(text))
	}
	exact, _ := new(big.Rat).SetString(match[1])
	return exact, match[2], nil
}

// Millionths returns the number times a million. It is for percentages, weights and factors; a large amount would overflow.
func (n Number) Millionths() int64 { return n.units*million + int64(n.millionths) }

// Float64 returns the nearest float.
func (n Number) Float64() float64 {
	if n.millionths == 0 {
		return float64(n.units)
	}
	f, _ := strconv.ParseFloat(n.String(), 64)
	return f
}

func (n Number) String() string {
	if n.millionths == 0 {
		return strconv.FormatInt(n.units, 10)
	}
	return strings.TrimRight(fmt.Sprintf("%d.%06d", n.units, n.millionths), "0")
}

func (n Number) exceeds(limit int64) bool {
	return n.units > limit || n.units == limit && n.millionths > 0
}

// MarshalJSON implements json.Marshaler.
func (n Number) MarshalJSON() ([]byte, error) { return []byte(n.String()), nil }

// UnmarshalJSON implements json.Unmarshaler.
func (n *Number) UnmarshalJSON(data []byte) error { return bindJSON(data, n) }

// EncodeMsgpack implements msgpack.CustomEncoder.
func (n Number) EncodeMsgpack(enc *msgpack.Encoder) error {
	if n.millionths == 0 {
		return enc.EncodeInt(n.units)
	}
	return enc.EncodeFloat64(n.Float64())
}

// DecodeMsgpack implements msgpack.CustomDecoder.
func (n *Number) DecodeMsgpack(dec *msgpack.Decoder) error { return bindMsgpack(dec, n) }

func (n *Number) bind(_ binder, v value) (err *Error) {
	if v.kind != numberValue {
		return v.expected("a number")
	}
	if units, notWhole := strconv.ParseInt(v.text, 10, 64); notWhole == nil && units >= 0 {
		*n = Number{units: units}
		return nil
	}
	*n, err = parseNumber(v.text)
	return err
}

// A sender that computes in floats may send 0.30000000000000004 for 0.3. These are the largest
// relative errors that count as such noise: a few roundings of a float32, and some more of a float64.
var (
	float32Noise = big.NewRat(1, 1<<22)
	float64Noise = big.NewRat(1, 1<<48)
)

var (
	// maxNoise caps the absolute error, so that a real digit of a large amount is not taken for noise.
	maxNoise = big.NewRat(1, 10)
	// zeroNoise is the bound below which an amount counts as 0, as 0.1 + 0.2 - 0.3 should.
	zeroNoise = big.NewRat(1, 1e12)
)

// float64Digits is how many decimal digits a float64 preserves. Noise appears only in later digits.
const float64Digits = 15

// removeNoise rounds amount, in place, to the nearest whole number if the relative difference is within noise.
func removeNoise(amount, noise *big.Rat) {
	if amount.IsInt() {
		return
	}
	half := new(big.Rat).Add(amount, big.NewRat(1, 2))
	nearest := new(big.Rat).SetInt(new(big.Int).Quo(half.Num(), half.Denom()))
	distance := new(big.Rat).Sub(amount, nearest)
	if distance.Abs(distance).Cmp(maxNoise) < 0 && distance.Cmp(new(big.Rat).Mul(amount, noise)) <= 0 {
		amount.Set(nearest)
	}
}
