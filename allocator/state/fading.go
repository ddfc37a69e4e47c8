package state

import (
	"math/bits"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/events"
)

// fadePerPeriod[k] is 2^(-1/2^k), in units of 2^-64 and rounded down. It is what one period leaves, if a half-life has 2^k periods.
var fadePerPeriod = [...]uint64{
	0x8000000000000000, 0xb504f333f9de6484, 0xd744fccad69d6af4, 0xeac0c6e7dd24392e,
	0xf5257d152486cc2c, 0xfa83b2db722a033a, 0xfd3e0c0cf486c174, 0xfe9e115c7b8f884b,
	0xff4ecb59511ec8a5, 0xffa756521c8daed1, 0xffd3a751c0f7e10b,
}

// fading is a half-life, cut into periods. They begin at the multiples of their length.
type fading struct {
	period events.Time
	factor uint64
}

func fadingOf(halfLife events.Duration) fading {
	level := min(len(fadePerPeriod)-1, bits.Len64(uint64(Millis(halfLife)/1000)|1)-1)
	return fading{Millis(halfLife) >> level, fadePerPeriod[level]}
}

// endOf returns the end of the period that a time is in.
func (f fading) endOf(at events.Time) events.Time { return (at/f.period + 1) * f.period }

// over returns what one or more periods leave.
func (f fading) over(periods uint64) uint64 {
	left := f.factor
	for bit := bits.Len64(periods) - 2; bit >= 0; bit-- {
		left, _ = bits.Mul64(left, left)
		if periods>>bit&1 == 1 {
			left, _ = bits.Mul64(left, f.factor)
		}
	}
	return left
}

// Wide is an unsigned number of 128 bits. As a mean, High is its whole part and Low its fraction.
type Wide struct {
	High uint64 `json:"high"`
	Low  uint64 `json:"low"`
}

func product(a, b uint64) Wide {
	high, low := bits.Mul64(a, b)
	return Wide{high, low}
}

func (w Wide) plus(other Wide) Wide {
	low, carry := bits.Add64(w.Low, other.Low, 0)
	return Wide{w.High + other.High + carry, low}
}

// times multiplies by a fraction, in units of 2^-64.
func (w Wide) times(fraction uint64) Wide {
	return product(w.High, fraction).plus(Wide{Low: product(w.Low, fraction).High})
}

// meanOver divides a sum of amounts, one for each millisecond, by a period that is no shorter.
func (w Wide) meanOver(period events.Time) Wide {
	whole, rest := bits.Div64(w.High, w.Low, uint64(period))
	fraction, _ := bits.Div64(rest, 0, uint64(period))
	return Wide{whole, fraction}
}

// fadeInto returns the mean after a time that leaves a fraction of it, and in which the mean use was recent.
func (w Wide) fadeInto(recent Wide, left uint64) Wide { return w.times(left).plus(recent.times(^left)) }

// weighed returns a mean times [PastWeight], to the nearest whole number. It leaves room to add any present use.
func (w Wide) weighed() int64 {
	if w.High >= uint64(resource.Unlimited/(4*PastWeight)) {
		return resource.Unlimited / 4
	}
	return int64(w.High*PastWeight + product(w.Low, PastWeight).plus(Wide{Low: 1 << 63}).High)
}
