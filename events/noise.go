package events

import "math/big"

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
