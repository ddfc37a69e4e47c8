package resource

import (
	"slices"

	"github.com/allot/allot/events"
)

// WholeDevice is all of one GPU.
const WholeDevice = int64(events.Unit)

// Devices has the thousandths that are in use of each GPU of a node. GPUs past its end are unused. It is never changed in place.
type Devices []int64

// closed is added to the use of a device that is out of service, so that nothing fits on it.
const closed = WholeDevice << 30

// Closing returns the devices with just some of them out of service. Those must be in order.
func (d Devices) Closing(devices []int) Devices {
	d = grown(d, 0)
	for device := range d {
		d[device] %= closed
	}
	return d.Plus(devices, WholeDevice, closed/WholeDevice)
}

// Emptied returns the devices with no work on them.
func (d Devices) Emptied() Devices {
	d = grown(d, 0)
	for device := range d {
		d[device] -= d.Used(device)
	}
	return d
}

// Used returns what work uses of a device.
func (d Devices) Used(device int) int64 { return (WholeDevice - d.Free(device)) % closed }

// Overfull reports whether work uses more than all of any device.
func (d Devices) Overfull() bool {
	return slices.ContainsFunc(d, func(used int64) bool { return used%closed > WholeDevice })
}

// Free returns what is left of a device. It is negative for one that is out of service.
func (d Devices) Free(device int) int64 {
	if device >= len(d) {
		return WholeDevice
	}
	return WholeDevice - d[device]
}

// LargestAsk returns the most that one allocation could take from count devices.
func (d Devices) LargestAsk(count int) int64 {
	var whole, part int64
	for device := range count {
		if free := d.Free(device); free == WholeDevice {
			whole += free
		} else {
			part = max(part, free)
		}
	}
	return max(whole, part)
}

// Choose returns the devices for an ask that fits. Part of a GPU takes the fullest device that has
// room, and whole GPUs take the first free ones.
func (d Devices) Choose(count int, ask int64) []int {
	var chosen []int
	each := min(ask, WholeDevice)
	for device := 0; device < count && ask > 0; device++ {
		switch free := d.Free(device); {
		case free < each:
		case int64(len(chosen))*each < ask:
			chosen = append(chosen, device)
		case free < d.Free(chosen[0]):
			chosen[0] = device
		}
	}
	return chosen
}

// Plus returns the devices after an ask has been added to the chosen ones, times over.
func (d Devices) Plus(chosen []int, ask, times int64) Devices {
	if len(chosen) == 0 {
		return d
	}
	d = grown(d, chosen[len(chosen)-1]+1)
	for _, device := range chosen {
		d[device] += times * min(ask, WholeDevice)
	}
	return d
}

// Seats counts the asks of one size that count devices have room for.
func (d Devices) Seats(count int, ask int64) int64 {
	each, shares := min(ask, WholeDevice), int64(0)
	for device := range count {
		shares += max(0, d.Free(device)) / each
	}
	return shares / (ask / each)
}
