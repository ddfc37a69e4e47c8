package checker

import (
	"fmt"
	"strings"
	"testing"
)

const (
	gpuNode   = `"node":"n1","partition":"default","resources":{"cpu":4,"gpu":2},"maintenance":"none"`
	oneGPU    = `"resources":{"gpu":1}`
	planned   = `"windows":[{"mode":"drain","from":10000,"until":20000}]`
	begins    = `node_changed ` + gpuNode + `,"time":10000,"maintenance":"drain","maintenance_until":20000`
	drained   = `preempting ann/a/0 on n1 "reason":"drain","deadline":25000`
	ends      = `node_changed ` + gpuNode + `,"time":20000`
	booked    = `booked "id":"demo","nodes":["n1"],"users":["@vision"],"from":30000,"until":40000`
	bookedOut = `preempting ann/a/1 on n1 "time":30000,"reason":"booking","deadline":45000`
	began     = `booking_began "id":"demo"`
)

// In serviceLog ann's job is short by its estimate, and outstays both a window and a booking for bob's group.
var serviceLog = strings.ReplaceAll(`configured "config":{"groups":{"vision":["bob"]},"queues":[{"name":"q"}]}
node_joined `+gpuNode+`
node_changed `+gpuNode+`,"by":"root",`+planned+`
accepted ann/a GPU,"count":1,"requeue":true,"estimate":"10s",
allocated ann/a/0 on n1 GPU,"gpus":[0],"index":0,"expected_run":"10s"
`+pause+`
`+begins+`,
`+drained+`
released ann/a/0 on n1 GPU,"index":0,"reason":"preempted","requeued":true,
vetoed ann/a "pending":1
`+booked+`
`+ends+`,
allocated ann/a/1 on n1 GPU,"gpus":[0],"index":0,"attempt":1,"expected_run":"10s",
veto_cleared ann/a
`+bookedOut+`,
`+began+`
accepted bob/b "count":1,
allocated bob/b/0 on n1 "index":0
booking_ended "time":40000,"id":"demo"
released bob/b/0 on n1 "started":30000,"index":0,"reason":"completed",
finished bob/b "outcome":"completed"
released ann/a/1 on n1 GPU,"started":20000,"index":0,"reason":"completed",
finished ann/a "outcome":"completed"`, " GPU,", " "+oneGPU+",")

func TestTamperedServiceFails(t *testing.T) {
	const (
		byAdmin  = `node_changed ` + gpuNode + `,"by":"root",`
		bobWaits = `accepted bob/c "count":1,` + "\n"
	)
	checkTampered(t, serviceLog, []tampering{
		{planned, `"unhealthy":{"reason":"fan"}`, "n1 is unhealthy"},
		{planned, `"unhealthy":{"gpus":[0]}`, "device 0 of n1 is unhealthy or in maintenance"},
		{planned, `"windows":[{"mode":"cordon","gpus":[0],"begun":true}]`, "device 0 of n1 is unhealthy or in maintenance"},
		{pause, byAdmin + `"windows":[{"mode":"drain","gpus":[0],"begun":true}]`, "has not been told to stop"},
		{pause, byAdmin + `"windows":[{"mode":"drain","gpus":[1],"begun":true}],` + "\n" + drained + `,"deadline":15000`, "n1 is not draining"},

		{`"from":10000`, `"from":9999`, "would not be gone before the window"},
		{`"from":10000`, `"gpus":[1],"from":9999`, "would not be gone before the window"},
		{pause, bobWaits + `allocated bob/c/0 on n1 "index":0`, "would not be gone before the window"},
		{pause, bobWaits + `reserved bob/c "nodes":["n1"],"members":[1],"seniority":7`, "would not be gone before the window"},
		{pause, `accepted bob/c "count":1,"max_run":"1s",` + "\n" + `allocated bob/c/0 on n1 "index":0,"expected_run":"1s"`, "would not be gone before the window"},
		{pause, `accepted bob/c "count":1,"estimate":"1s",` + "\n" + `vetoed bob/c "pending":1`, "could be placed on n1"},

		{`,"by":"root"`, ``, "no admin or window calls for that"},
		{pause, `marked "time":10000`, "should have begun or ended at 10000"},
		{`"time":10000`, `"time":9999`, "does not begin until 10000"},
		{begins, `node_changed ` + gpuNode + `,"time":10000`, "should be in force"},
		{drained, idles, "has not been told to stop"},
		{`"time":20000`, `"time":19999`, "no admin or window calls for that"},
		{booked, `marked "time":20000`, "should have begun or ended at 20000"},
	})
}

func TestTamperedBookingsFail(t *testing.T) {
	var many strings.Builder
	for i := range mostBookings {
		fmt.Fprintf(&many, `%s,"id":"b%d","nodes":["m%[2]d"]`+"\n", booked, i)
	}
	checkTampered(t, serviceLog, []tampering{
		{booked, many.String() + booked, "there are 256 bookings already"},
		{booked, booked + "\n" + booked, "there is a booking demo already"},
		{booked, booked + "\n" + booked + `,"id":"other","from":39999,"until":50000`, "overlaps demo on n1"},
		{booked, booked + `,"from":1,"until":10000`, "has ended already"},
		{`"from":30000`, `"from":29999`, "n1 is booked for others from 29999"},
		{`"vision":["bob"]`, `"vision":["cy"]`, "n1 is booked for others"},
		{`"vision":["bob"]`, `"vision":["ann","bob"]`, "n1 is not booked for others"},
		{bookedOut, bookedOut + `,"time":29999,"deadline":44999`, "n1 is not booked for others"},
		{bookedOut, `marked "time":30000`, "has not been told to stop"},
		{bookedOut, `marked "time":29999`, "no booking demo is due to begin"},
		{began, idles, "the booking demo should have begun or ended at 30000"},
		{`"time":40000`, `"time":39999`, "no booking demo is due to end"},
		{`booking_ended "time":40000`, `marked "time":40000`, "should have begun or ended at 40000"},
	})
}
