package rules

import (
	"cmp"
	"slices"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// The placement defrag puts a price on free GPU, and takes the node and device on which a request uses up the least value.
// docs/reference/placing.md has the method, and state/classes.go learns the classes of requests that it prices for.

const (
	// scarcityFloor, 32 devices, keeps the price of a class that has almost no room from swamping the rest.
	scarcityFloor = 32 * resource.WholeDevice
	// plenty caps free cpu, so that products fit in 64 bits.
	plenty = 1 << 32
)

// Vacancy is what a node has free, as defrag sees it.
type Vacancy struct {
	CPU, MemoryMiB int64
	// Devices has what is free of each device that is not full, the least first.
	Devices []int64
	// Classes has a bit for each class whose constraints the node meets.
	Classes uint64
	Claimed bool
}

// VacancyOf returns a node's vacancy.
func VacancyOf(n *state.Node, prices []state.Price) Vacancy {
	v := Vacancy{CPU: min(n.Room.At(resource.CPU), plenty), MemoryMiB: n.Room.At(resource.Memory) / int64(events.MiB), Claimed: len(n.Claims) > 0}
	for device := range n.GPUs() {
		if free := n.Devices.Free(device); free > 0 {
			v.Devices = append(v.Devices, free)
		}
	}
	slices.Sort(v.Devices)
	for i := 0; i < len(prices) && len(v.Devices) > 0; i++ {
		if !slices.ContainsFunc(prices[i].Requirements(), func(q state.Requirement) bool { return !meets(n, &q) }) {
			v.Classes |= 1 << i
		}
	}
	return v
}

// HasDevicesFor reports whether the free devices could take an ask of GPU.
func (v *Vacancy) HasDevicesFor(gpu int64) bool {
	devices := int((gpu + resource.WholeDevice - 1) / resource.WholeDevice)
	return devices == 0 || devices <= len(v.Devices) && v.Devices[len(v.Devices)-devices] >= min(gpu, resource.WholeDevice)
}

// room returns the free GPU that class i could use. GPU that also has enough cpu and memory beside it counts double.
func (v *Vacancy) room(i int, class *state.Price) int64 {
	if v.Classes>>i&1 == 0 || class.CPU > v.CPU || class.MemoryMiB > v.MemoryMiB {
		return 0
	}
	var usable int64
	for _, free := range v.Devices {
		if free >= min(class.GPU, resource.WholeDevice) {
			usable += free
		}
	}
	if usable < class.GPU {
		return 0
	}
	if class.GPU > resource.WholeDevice {
		usable -= usable % class.GPU
	}
	backed := usable
	if v.CPU*class.GPU < backed*class.CPU {
		backed = v.CPU * class.GPU / class.CPU
	}
	if v.MemoryMiB*class.GPU < backed*class.MemoryMiB {
		backed = v.MemoryMiB * class.GPU / class.MemoryMiB
	}
	return usable + backed
}

// Worth sums room times price over the classes.
func (v *Vacancy) Worth(prices []state.Price) (sum int64) {
	for i := range prices {
		sum += v.room(i, &prices[i]) * prices[i].Price
	}
	return sum
}

// Cost is the worth that a node would lose if a request were placed on it.
type Cost struct {
	// These put a node last, as in [NodeRank].
	besideGPUs, claimed bool
	loss, freeGPU       int64
	// DeviceFree says which device to use for an ask of part of a GPU: the first with this much free.
	DeviceFree int64
}

// Compare is negative if c is the lower cost. A tie goes to the node with the least free GPU.
func (c Cost) Compare(other Cost) int {
	switch {
	case c.besideGPUs != other.besideGPUs:
		return lastIf(c.besideGPUs)
	case c.claimed != other.claimed:
		return lastIf(c.claimed)
	case c.loss != other.loss:
		return cmp.Compare(c.loss, other.loss)
	}
	return cmp.Compare(c.freeGPU, other.freeGPU)
}

// CostOf returns the cost of an ask that fits, on the cheapest device that could take it. Worth is [Vacancy.Worth].
func (v *Vacancy) CostOf(ask *resource.Vector, prices []state.Price, worth int64) Cost {
	best := Cost{besideGPUs: ask.At(resource.GPU) == 0 && len(v.Devices) > 0, claimed: v.Claimed, loss: resource.Unlimited}
	for _, free := range v.Devices {
		best.freeGPU += free
	}
	after := Vacancy{max(0, v.CPU-ask.At(resource.CPU)), max(0, v.MemoryMiB-ask.At(resource.Memory)/int64(events.MiB)), nil, v.Classes, v.Claimed}
	if v.CPU == plenty {
		after.CPU = plenty
	}
	gpu := ask.At(resource.GPU)
	if gpu%resource.WholeDevice == 0 {
		after.Devices = v.Devices[:max(0, len(v.Devices)-int(gpu/resource.WholeDevice))]
		best.loss = worth - after.Worth(prices)
		return best
	}
	after.Devices = slices.Clone(v.Devices)
	for i, free := range v.Devices {
		if free < gpu || i > 0 && free == v.Devices[i-1] {
			continue
		}
		after.Devices[i] -= gpu
		if loss := worth - after.Worth(prices); loss < best.loss {
			best.loss, best.DeviceFree = loss, free
		}
		after.Devices[i] = free
	}
	return best
}

// repriceEvery is how many requests pass between new prices, once the first few hundred have come.
const repriceEvery = 256

// PricesAreDue reports whether prices are worked out again after the last request: often at first, and then steadily.
func PricesAreDue(s *state.State) bool {
	seen := s.Pricing.Seen
	return seen%repriceEvery == 0 || seen&(seen-1) == 0
}

// Prices works out what room is worth to each class. The price rises with the class's requests, and falls with its room.
func Prices(s *state.State) *events.Priced {
	classes := s.Pricing.Classes
	means, rooms := make([]state.Price, len(classes)), make([]int64, len(classes))
	for i := range classes {
		means[i] = classes[i].Mean()
	}
	for id := range s.LiveNodes() {
		if n := s.Node(id); !n.OutOfService && n.GPUs() > 0 {
			v := VacancyOf(n, means)
			for i := range means {
				rooms[i] += v.room(i, &means[i])
			}
		}
	}
	priced := &events.Priced{Classes: make([]events.ClassPrice, len(classes))}
	for i, mean := range means {
		ask := resource.Vector{}.With(resource.GPU, mean.GPU).With(resource.CPU, mean.CPU).With(resource.Memory, mean.MemoryMiB*int64(events.MiB))
		priced.Classes[i] = events.ClassPrice{
			Mean: s.Names.Resources(&ask, &resource.Vector{}), Price: classes[i].Count << 32 / (scarcityFloor + rooms[i]),
		}
	}
	return priced
}
