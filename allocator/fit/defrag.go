package fit

import (
	"cmp"
	"slices"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

const (
	// scarcityFloor, 32 devices, keeps the price of a class that has almost no room from swamping the rest.
	scarcityFloor = 32 * resource.WholeDevice
	// plenty bounds free cpu and memory, so that products fit in 64 bits.
	plenty = 1 << 32
)

// vacancy is all that defrag sees of a node.
type vacancy struct {
	cpu, memoryMiB int64
	devices        []int64 // what is free of each that has any, the least first
	classes        uint64  // a bit for each price whose constraints the node passes
}

func vacancyOf(n *state.Node, prices []state.Price) vacancy {
	v := vacancy{cpu: min(n.Room.At(resource.CPU), plenty), memoryMiB: n.Room.At(resource.Memory) / int64(events.MiB)}
	for device := range n.GPUs() {
		if free := n.Devices.Free(device); free > 0 {
			v.devices = append(v.devices, free)
		}
	}
	slices.Sort(v.devices)
	for i := 0; i < len(prices) && len(v.devices) > 0; i++ {
		fails := slices.ContainsFunc(prices[i].Rules(), func(rule state.Rule) bool { return !passes(n, &rule) })
		v.classes |= bit(!fails) << i
	}
	return v
}

// room is what the i-th class could make of a vacancy: the free GPU that it
// can use, and again as much of that as there is cpu and memory to go with.
func (v *vacancy) room(i int, class *state.Price) int64 {
	if v.classes>>i&1 == 0 || class.CPU > v.cpu || class.MemoryMiB > v.memoryMiB {
		return 0
	}
	var usable int64
	for _, free := range v.devices {
		if free >= min(class.GPU, resource.WholeDevice) {
			usable += free
		}
	}
	if usable < class.GPU {
		return 0
	}
	backed := usable
	if v.cpu*class.GPU < backed*class.CPU {
		backed = v.cpu * class.GPU / class.CPU
	}
	if v.memoryMiB*class.GPU < backed*class.MemoryMiB {
		backed = v.memoryMiB * class.GPU / class.MemoryMiB
	}
	return usable + backed
}

func (v *vacancy) worth(prices []state.Price) (sum int64) {
	for i := range prices {
		sum += v.room(i, &prices[i]) * prices[i].Price
	}
	return sum
}

// cost is what placing a request on a node would lose.
type cost struct {
	loss, freeGPU int64
	// deviceFree is what is free of the device to use, for an ask of part of one.
	deviceFree int64
}

func (c cost) compare(other cost) int {
	return cmp.Or(cmp.Compare(c.loss, other.loss), cmp.Compare(c.freeGPU, other.freeGPU))
}

// costOf tries an ask that fits on each device that could take it.
func (v *vacancy) costOf(ask *resource.Vector, prices []state.Price, worth int64) cost {
	best := cost{loss: resource.Unlimited}
	for _, free := range v.devices {
		best.freeGPU += free
	}
	after := vacancy{max(0, v.cpu-ask.At(resource.CPU)), max(0, v.memoryMiB-ask.At(resource.Memory)/int64(events.MiB)), nil, v.classes}
	if v.cpu == plenty {
		after.cpu = plenty
	}
	gpu := ask.At(resource.GPU)
	if gpu%resource.WholeDevice == 0 {
		after.devices = v.devices[:max(0, len(v.devices)-int(gpu/resource.WholeDevice))]
		best.loss = worth - after.worth(prices)
		return best
	}
	after.devices = slices.Clone(v.devices)
	for i, free := range v.devices {
		if free < gpu || i > 0 && free == v.devices[i-1] {
			continue
		}
		after.devices[i] -= gpu
		if loss := worth - after.worth(prices); loss < best.loss {
			best.loss, best.deviceFree = loss, free
		}
		after.devices[i] = free
	}
	return best
}

// Prices works out what room is worth to each class: more, the more it is asked for and the less of it there is.
func (j *Judge) Prices() *events.Priced {
	classes := j.s.Market.Classes
	means, rooms := make([]state.Price, len(classes)), make([]int64, len(classes))
	for i := range classes {
		means[i] = classes[i].Mean()
	}
	for id := range j.s.LiveNodes() {
		if n := j.s.Node(id); !n.Closed && n.GPUs() > 0 {
			v := vacancyOf(n, means)
			for i := range means {
				rooms[i] += v.room(i, &means[i])
			}
		}
	}
	priced := &events.Priced{Classes: make([]events.ClassPrice, len(classes))}
	for i, mean := range means {
		ask := resource.Vector{}.With(resource.GPU, mean.GPU).With(resource.CPU, mean.CPU).With(resource.Memory, mean.MemoryMiB*int64(events.MiB))
		priced.Classes[i] = events.ClassPrice{
			Mean: j.s.Names.Resources(&ask, &resource.Vector{}), Price: classes[i].Count << 32 / (scarcityFloor + rooms[i]),
		}
	}
	return priced
}
