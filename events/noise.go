package events

import "math/big"

// A sender that computes an amount in floats gets 0.30000000000000004 for 0.3. These bound
// that noise, as a fraction of the amount: a few roundings of a float32, and some more of a float64.
var (
	float32Noise = big.NewRat(1, 1<<22)
	float64Noise = big.NewRat(1, 1<<48)
)

var (
	// mostNoise keeps a digit that was meant from passing for noise in a large amount.
	mostNoise = big.NewRat(1, 10)
	// zeroNoise bounds what floats leave of a difference that should be 0, such as 0.1 + 0.2 - 0.3.
	zeroNoise = big.NewRat(1, 1e12)
)

// float64Digits is how many digits of a decimal survive a float64. Its noise shows only after them.
const float64Digits = 15

// removeNoise rounds an amount to the nearest whole number, if only noise sets the two apart.
func removeNoise(amount, noise *big.Rat) {
	if amount.IsInt() {
		return
	}
	half := new(big.Rat).Add(amount, big.NewRat(1, 2))
	nearest := new(big.Rat).SetInt(new(big.Int).Quo(half.Num(), half.Denom()))
	distance := new(big.Rat).Sub(amount, nearest)
	if distance.Abs(distance).Cmp(mostNoise) < 0 && distance.Cmp(new(big.Rat).Mul(amount, noise)) <= 0 {
		amount.Set(nearest)
	}
}
