package checker

import (
	"strings"
	"testing"
)

// In contendedLog a gang fills both nodes, is preempted for an urgent request, reserves, and is cancelled.
var contendedLog = strings.Join([]string{
	`configured "config":{"placement":"spread","preemption":{"enabled":true,"after":"0s","grace":"5s"},"queues":[{"name":"p","queues":[{"name":"a"}]}]}`,
	`node_joined "node":"n1","partition":"default","resources":{"cpu":4,"gpu":1},"maintenance":"none"`,
	`node_joined "node":"n2","partition":"default","resources":{"cpu":4,"gpu":1},"maintenance":"none"`,
	`accepted "request":"ann/g",ASK,"count":2,"gang":true,"requeue":true,`,
	`allocated "allocation":"ann/g/0","request":"ann/g",ASK,"node":"n1","gpus":[0],"rank":0,"leader":"n1",`,
	secondStarts,
	`accepted "request":"bob/u",ASK,"count":1,"priority":1,`,
	`vetoed "request":"bob/u","pending":1`,
	`reserved ` + hold + `,`,
	`preempting "allocation":"ann/g/0","request":"ann/g","node":"n1","deadline":5000,"reason":"preemption","for":"bob/u",`,
	secondWarned,
	`released "time":5000,"allocation":"ann/g/0","request":"ann/g",ASK,"node":"n1","reason":"preempted","requeued":true,`,
	secondStops + `,`,
	`unreserved ` + hold + `,`,
	`allocated "allocation":"bob/u/0","request":"bob/u",ASK,"node":"n1","gpus":[0],`,
	`veto_cleared "request":"bob/u",`,
	`vetoed "request":"ann/g","pending":2`,
	`reserved ` + gangsRoom,
	stalls,
	`unreserved ` + gangsRoom + `,`,
	`veto_cleared "request":"ann/g",`,
	`finished "request":"ann/g","outcome":"cancelled"`,
	`released "allocation":"bob/u/0","request":"bob/u",ASK,"node":"n1","started":5000,"reason":"completed",`,
	`finished "request":"bob/u","outcome":"completed"`,
	`node_lost "node":"n2"`,
}, "\n")

const (
	hold         = `"request":"bob/u","nodes":["n1"],"members":[1],"held":true`
	gangsRoom    = `"request":"ann/g","nodes":["n2","n1"],"members":[1,1]`
	stalls       = `stalled "request":"ann/g","stalled":true`
	secondStarts = `allocated "allocation":"ann/g/1","request":"ann/g",ASK,"node":"n2","gpus":[0],"rank":1,"leader":"n1"`
	secondWarned = `preempting "allocation":"ann/g/1","request":"ann/g","node":"n2","deadline":5000,"reason":"preemption","for":"bob/u"`
	secondStops  = `released "allocation":"ann/g/1","request":"ann/g",ASK,"node":"n2","reason":"preempted","requeued":true`
)

func TestTamperedContentionFails(t *testing.T) {
	checkTampered(t, contendedLog, []tampering{
		{`"rank":1`, `"rank":0`, "should have the rank 1"},
		{`"rank":1,"leader":"n1"`, `"rank":1,"leader":"n2"`, "the leader n1"},
		{`"gang":true`, `"gang":false`, "is of no gang"},
		{secondStarts, `marked "x":0`, "only 1 of the gang ann/g wait"},
		{secondWarned, `marked "x":0`, "only 1 of the gang ann/g have been told"},
		{`"gang":true,"requeue":true,`, `"gang":true,"requeue":true,` + "\n" + `vetoed "request":"ann/g","pending":2`, "could be placed on n1, n2"},
		{`reserved ` + hold, `released "allocation":"ann/g/0","request":"ann/g",ASK,"node":"n1","exit_code":1` + "\nreserved " + hold, "has lost a member"},

		{`["n2","n1"]`, `["n1","n1"]`, "n1 is reserved for ann/g"},
		{`["n2","n1"]`, `["n3","n1"]`, "n3 is not live"},
		{`"members":[1,1]`, `"members":[1]`, "for them the members"},
		{`"members":[1,1]`, `"members":[1,2]`, "keeps room for 3"},
		{stalls, `reserved ` + gangsRoom, "has a reservation already"},
		{stalls, `accepted "request":"cy/c",ASK,"count":1,` + "\n" + `reserved "request":"cy/c"`, "ann/g has the reservation of root.p.a"},
		{stalls, stalls + "\n" + stalls, "stalled can become true"},
		{stalls, `node_lost "node":"n2"`, "still reserved for ann/g"},
		{stalls, `unreserved ` + hold, "bob/u has no reservation"},
		{`unreserved ` + gangsRoom, `unreserved "request":"ann/g"`, "the books have the reservation"},
		{`unreserved ` + gangsRoom, `marked "x":0`, "still has a reservation"},
		{`unreserved ` + hold, `marked "x":0`, "keeps its reservation"},
		{stalls, `priced "classes":[]`, "the placement is spread"},

		{`"enabled":true`, `"enabled":false`, "preemption is off"},
		{`"name":"p"`, `"name":"p","preemptible":false`, "root.p.a is not preemptible"},
		{`"after":"0s"`, `"after":"1s"`, "not waited long enough"},
		{`"priority":1`, `"priority":0`, "does not outrank"},
		{`"held":true`, `"held":false`, "no room is held"},
		{`"deadline":5000`, `"deadline":4000`, "the grace ends at 5000"},
		{`"reason":"preemption"`, `"reason":"drain"`, "n1 is not draining"},
		{`"reason":"preemption"`, `"reason":"max_run"`, "has not reached a max_run"},
		{secondWarned, secondWarned + "\n" + secondWarned, "told to stop already"},
		{secondWarned, secondWarned + "\n" + `marked "time":5000`, "its grace ended at 5000"},
		{`released "time":5000,`, `released "time":4000,`, "its grace lasts until 5000"},
		{secondStops + `,`, `vetoed "request":"ann/g","pending":1`, "1 of ann/g wait, and 0 do"},
		{`"reason":"completed"`, `"reason":"preempted"`, "never told to stop"},
		{`"reason":"preempted"`, `"reason":"preempted","overran":true`, "overran should be false"},
		{`"preempted","requeued":true`, `"preempted"`, "requeued should be true"},
		{stalls, `node_changed "node":"n1","partition":"default","maintenance":"drain"`, "has not been told to stop"},
	})
}
