package events

import (
	"math/big"
	"strings"
)

// The resources that mean something to the allocator. Any other name may be used too.
const (
	CPU    = "cpu"
	Memory = "memory"
	GPU    = "gpu"
	Disk   = "disk"
)

// Quantity is an amount of one resource: bytes of memory and disk, and
// thousandths of anything else. Write 2*Unit for two cores, and 4*GiB of memory.
type Quantity int64

// Units of a [Quantity].
const (
	Milli Quantity = 1
	Unit  Quantity = 1000

	MiB Quantity = 1 << 20
	GiB Quantity = 1 << 30
	TiB Quantity = 1 << 40
)

// CountsBytes reports whether a resource is counted in bytes.
func CountsBytes(resource string) bool { return resource == Memory || resource == Disk }

// Number returns the quantity in the resource's own unit, as decisions give it.
func (q Quantity) Number(resource string) Number {
	if CountsBytes(resource) {
		return Number{units: int64(q)}
	}
	return Number{int64(q / Unit), int32(q % Unit * (million / Unit))}
}

// Quantity is the inverse of [Quantity.Number].
func (n Number) Quantity(resource string) Quantity {
	if CountsBytes(resource) {
		return Quantity(n.units)
	}
	return Quantity(n.units)*Unit + Quantity(n.millionths)/(million/Unit)
}

// Text writes the quantity exactly, as an input might: "0.5" of cpu, or "4Gi" of memory.
func (q Quantity) Text(resource string) string {
	if CountsBytes(resource) && q > 0 {
		for _, unit := range []string{"Pi", "Ti", "Gi", "Mi", "P", "T", "G", "M"} {
			if size := Quantity(multiples[unit]); q%size == 0 {
				return (q / size).Number(resource).String() + unit
			}
		}
	}
	return q.Number(resource).String()
}

// maxQuantity is the largest amount that an input may give, which keeps sums far from overflow. The limit for
// cpu is the lowest, because cpu can be overcommitted and so its sums are not bounded by what the nodes have.
func maxQuantity(resource string) Quantity {
	switch resource {
	case Memory, Disk:
		return 1 << 50
	case CPU:
		return million * Unit
	}
	return million * million * Unit
}

// ParseQuantity reads an amount of a resource as an input may give it, such as "0.5", "500m", "4Gi" or "4
// GB". It accepts the notation of Kubernetes, and corrects floating-point error such as 0.30000000000000004.
func ParseQuantity(resource, text string) (Quantity, error) {
	q, err := parseQuantity(resource, text)
	return q, err.orNil()
}

func parseQuantity(resource, text string) (Quantity, *Error) {
	exact, suffix, err := splitSigned(text)
	switch {
	case err != nil:
	case suffix == "" && new(big.Rat).Abs(exact).Cmp(zeroNoise) < 0:
		return 0, nil
	case exact.Sign() < 0:
		err = negative(text)
	case CountsBytes(resource):
		err = scaleBytes(exact, suffix, text)
	default:
		err = scaleThousandths(exact, suffix, text)
	}
	if err != nil {
		return 0, err
	}
	if limit := maxQuantity(resource); exact.Cmp(big.NewRat(int64(limit), 1)) > 0 {
		return 0, failf(CodeTooLarge, "%s is more than the limit of %v", quote(text), limit.Number(resource))
	}
	return Quantity(ceiling(exact)), nil
}

var (
	multiples = map[string]int64{
		"": 1, "k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "P": 1e15, "E": 1e18,
		"Ki": 1 << 10, "Mi": 1 << 20, "Gi": 1 << 30, "Ti": 1 << 40, "Pi": 1 << 50, "Ei": 1 << 60,
	}
	fractions = map[string]int64{"m": 1e3, "u": 1e6, "n": 1e9}
)

// unitOf returns what a suffix multiplies by, or nil if it is no unit.
func unitOf(suffix string) *big.Rat {
	if parts, known := fractions[suffix]; known {
		return big.NewRat(1, parts)
	}
	if multiple, known := multiples[suffix]; known {
		return big.NewRat(multiple, 1)
	}
	return nil
}

func scaleBytes(amount *big.Rat, suffix, text string) *Error {
	digits := strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(text), suffix))
	unit := unitOf(suffix)
	if multiple, known := multiples[strings.TrimSuffix(suffix, "B")]; known {
		unit = big.NewRat(multiple, 1)
	}
	if unit == nil {
		if initial := strings.ToUpper(suffix[:1]); strings.Contains("KMGTP", initial) && isSize(amount, initial+"i") {
			return invalidf("%s has no known unit; write %s", quote(text), quote(digits+initial+"i"))
		}
		return invalidf("%s has no known unit; use Mi, Gi, Ti, MB, GB or TB", quote(text))
	}
	meant := "Mi"
	if amount.Cmp(big.NewRat(128, 1)) < 0 && suffix != "m" {
		meant = "Gi"
	}
	plausible := isSize(amount, meant)
	amount.Mul(amount, unit)
	// Only a long decimal can be the noise of a float. Any other fraction of a byte is real, and the caller rounds it up.
	if whole, fraction, _ := strings.Cut(digits, "."); fraction != "" && len(whole)+len(fraction) > float64Digits {
		removeNoise(amount, float64Noise)
	}
	switch {
	case amount.Sign() == 0 || amount.Cmp(big.NewRat(int64(MiB), 1)) >= 0:
		return nil
	case suffix != "" && suffix != "m" || !plausible:
		return invalidf("%s is less than 1 MiB, which is surely a slip; write \"1Mi\" or more", quote(text))
	case suffix == "m":
		return invalidf("%s is less than 1 MiB, since m is a thousandth of a byte; write %s", quote(text), quote(digits+meant))
	}
	return invalidf("%s is less than 1 MiB, which is surely a slip; write it with its unit, such as %s", quote(text), quote(digits+meant))
}

// isSize reports whether amount, in unit, is a valid amount of memory, so that an error message may suggest it.
func isSize(amount *big.Rat, unit string) bool {
	size := new(big.Rat).Mul(amount, unitOf(unit))
	return size.Cmp(big.NewRat(int64(MiB), 1)) >= 0 && size.Cmp(big.NewRat(int64(maxQuantity(Memory)), 1)) <= 0
}

func scaleThousandths(amount *big.Rat, suffix, text string) *Error {
	unit := unitOf(suffix)
	if unit == nil {
		return invalidf("%s has no known unit; write a plain number, or thousandths such as \"500m\"", quote(text))
	}
	amount.Mul(amount, unit).Mul(amount, big.NewRat(int64(Unit), 1))
	removeNoise(amount, float32Noise)
	if !amount.IsInt() {
		return invalidf("%s is finer than a thousandth", quote(text))
	}
	return nil
}

// ceiling rounds up a ratio that is known to be small and not negative.
func ceiling(r *big.Rat) int64 {
	whole := new(big.Int).Quo(r.Num(), r.Denom()).Int64()
	if !r.IsInt() {
		whole++
	}
	return whole
}
