package resource

import (
	"cmp"
	"math/bits"
)

// Ratio is Num/Den. Num is not negative, and Den is positive.
type Ratio struct{ Num, Den int64 }

// Zero is the ratio 0.
var Zero = Ratio{0, 1}

// Compare orders two ratios exactly.
func (r Ratio) Compare(other Ratio) int {
	aHigh, aLow := bits.Mul64(uint64(r.Num), uint64(other.Den))
	bHigh, bLow := bits.Mul64(uint64(other.Num), uint64(r.Den))
	if aHigh != bHigh {
		return cmp.Compare(aHigh, bHigh)
	}
	return cmp.Compare(aLow, bLow)
}

// Floor returns amount times the ratio, rounded down, or Unlimited if that is too large.
func (r Ratio) Floor(amount int64) int64 {
	product, _ := r.times(amount)
	return product
}

// Ceil is like Floor, and rounds up.
func (r Ratio) Ceil(amount int64) int64 {
	product, exact := r.times(amount)
	if exact {
		return product
	}
	return Sum(product, 1)
}

func (r Ratio) times(amount int64) (product int64, exact bool) {
	high, low := bits.Mul64(uint64(amount), uint64(r.Num))
	if high >= uint64(r.Den) {
		return Unlimited, true
	}
	quotient, remainder := bits.Div64(high, low, uint64(r.Den))
	return int64(min(quotient, uint64(Unlimited))), remainder == 0
}

// Sum adds two amounts that are not negative, and stops at Unlimited.
func Sum(a, b int64) int64 { return a + min(b, Unlimited-a) }

// RoundDown returns the largest multiple of step that is at most amount. A step of 0 rounds nothing.
func RoundDown(amount, step int64) int64 { return amount - amount%max(step, 1) }

// RoundUp returns the smallest multiple of step that is at least amount.
func RoundUp(amount, step int64) int64 { return RoundDown(Sum(amount, max(step, 1)-1), step) }
