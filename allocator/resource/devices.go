package resource

import "github.com/allot/allot/events"

// WholeDevice is all of one GPU.
const WholeDevice = int64(events.Unit)

// Devices has the thousandths that are in use of each GPU of a node. GPUs past its end are unused. It is never changed in place.
type Devices []int64

// Free returns what is left of a device.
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
