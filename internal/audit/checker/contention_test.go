package checker

import (
	"regexp"
	"strings"
	"testing"
)

// In contendedLog a gang fills both nodes, is preempted for an urgent request, reserves, and is cancelled.
var contendedLog = strings.Join([]string{
	`configured "config":{"placement":"spread","preemption":{"enabled":true,"after":"0s","grace":"5s"},"queues":[{"name":"p","queues":[{"name":"a"}]}]}`,
	`node_joined "node":"n1","partition":"default","resources":{"cpu":4,"gpu":1},"maintenance":"none"`,
	`node_joined "node":"n2","partition":"default","resources":{"cpu":4,"gpu":1},"maintenance":"none"`,
	`accepted "request":"ann/g",ASK,"count":2,"gang":true,"requeue":true,`,
	`allocated "allocation":"ann/g/0","index":0,"request":"ann/g",ASK,"node":"n1","gpus":[0],"rank":0,"leader":"n1",`,
	secondStarts,
	`accepted "request":"bob/u",ASK,"count":1,"priority":1,`,
	`vetoed "request":"bob/u","pending":1`,
	`reserved ` + hold + `,`,
	`preempting "allocation":"ann/g/0","request":"ann/g","node":"n1","deadline":5000,"reason":"preemption","for":"bob/u",`,
	secondWarned,
	`released "time":5000,"allocation":"ann/g/0","index":0,"request":"ann/g",ASK,"node":"n1","reason":"preempted","requeued":true,`,
	secondStops + `,`,
	`unreserved ` + hold + `,`,
	`allocated "allocation":"bob/u/0","index":0,"request":"bob/u",ASK,"node":"n1","gpus":[0],`,
	`veto_cleared "request":"bob/u",`,
	`vetoed "request":"ann/g","pending":2`,
	`reserved ` + gangsRoom,
	pause,
	`unreserved ` + gangsRoom + `,`,
	`veto_cleared "request":"ann/g",`,
	`finished "request":"ann/g","outcome":"cancelled","tally":{"count":2}`,
	`released "allocation":"bob/u/0","index":0,"request":"bob/u",ASK,"node":"n1","started":5000,"reason":"completed",`,
	`finished "request":"bob/u","outcome":"completed"`,
	`node_lost "node":"n2"`,
}, "\n")

const (
	hold         = `"request":"bob/u","nodes":["n1"],"members":[1],"held":true,"seniority":9`
	gangsRoom    = `"request":"ann/g","nodes":["n2","n1"],"members":[1,1],"seniority":18`
	pause        = `marked "pause":1`
	stalls       = `stalled "request":"ann/g","stalled":true`
	another      = `accepted "request":"cy/c",ASK,"count":2,` + "\n"
	secondStarts = `allocated "allocation":"ann/g/1","index":1,"request":"ann/g",ASK,"node":"n2","gpus":[0],"rank":1,"leader":"n1"`
	secondWarned = `preempting "allocation":"ann/g/1","request":"ann/g","node":"n2","deadline":5000,"reason":"preemption","for":"bob/u"`
	secondStops  = `released "allocation":"ann/g/1","index":1,"request":"ann/g",ASK,"node":"n2","reason":"preempted","requeued":true`
)

func TestTamperedContentionFails(t *testing.T) {
	checkTampered(t, contendedLog, []tampering{
		{`"rank":1`, `"rank":0`, "should have the rank 1"},
		{`"rank":1,"leader":"n1"`, `"rank":1,"leader":"n2"`, "the leader n1"},
		{`"gang":true`, `"gang":false`, "is of no gang"},
		{secondStarts, `marked "x":0`, "only 1 of the gang ann/g wait"},
		{secondWarned, `marked "x":0`, "only 1 of the gang ann/g have been told"},
		{`"gang":true,"requeue":true,`, `"gang":true,"requeue":true,` + "\n" + `vetoed "request":"ann/g","pending":2`, "could be placed on n1, n2"},
		{`reserved ` + hold, `released "allocation":"ann/g/0","index":0,"request":"ann/g",ASK,"node":"n1","exit_code":1` + "\nreserved " + hold, "has lost a member"},

		{`["n2","n1"]`, `["n1","n1"]`, "names n1 twice"},
		{`["n2","n1"]`, `["n3","n1"]`, "n3 is not live"},
		{`"members":[1,1]`, `"members":[1]`, "for them the members"},
		{`"members":[1,1]`, `"members":[1,2]`, "keeps room for 3"},
		{pause, `reserved ` + gangsRoom, "the seniority 18 is another claim's"},
		{pause, `reserved ` + gangsRoom + `,"seniority":19`, "has claims for all 2 that wait"},
		{pause, another + `reserved "request":"cy/c","seniority":20,"nodes":["n1"],"members":[1]`, "n1 is reserved already, for ann/g"},
		{pause, another + `reserved "request":"cy/c","seniority":20,` + "\n" + `reserved "request":"cy/c","seniority":21`, "of headroom already"},
		{pause, stalls, "no reservation of rules version 1"},
		{`unreserved ` + gangsRoom, `unreserved ` + gangsRoom + `,"seniority":17`, "ann/g has no such reservation"},
		{`unreserved ` + hold, another + `allocated "allocation":"cy/c/0","index":0,"request":"cy/c",ASK,"node":"n1","gpus":[0]`, "that a clearing on n1 needs"},
		{`reserved ` + hold, `reserved ` + hold + ",\n" + `reserved ` + hold + `,"seniority":10`, "has a clearing already"},
		{pause, `node_lost "node":"n2"`, "still reserved for ann/g"},
		{pause, `unreserved ` + hold, "bob/u has no such reservation"},
		{`unreserved ` + gangsRoom, `unreserved "request":"ann/g","seniority":18`, "the books have the reservation"},
		{`unreserved ` + gangsRoom, `marked "x":0`, "still has a reservation"},
		{`unreserved ` + hold, `marked "x":0`, "keeps its reservation"},
		{pause, `priced "classes":[]`, "the placement is spread"},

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
		{pause, `node_changed "by":"root","node":"n1","partition":"default","maintenance":"drain"`, "has not been told to stop"},
	})
}

// firstRulesLog is contendedLog under rules 1, where unreserved gave no seniority. In upgradedLog the rules change while the clearing stands.
var (
	firstRulesLog = underFirstRules + withoutIndexes(strings.NewReplacer(pause, stalls, `unreserved `+hold, `unreserved `+hold+`,"seniority":0`).Replace(contendedLog))
	upgradedLog   = upgradeAfter(contendedLog, secondWarned)
)

// withoutIndexes writes a log as rules 1 would have.
func withoutIndexes(log string) string {
	return regexp.MustCompile(`"(index|attempt)":\d+,|,"tally":\{.*?\}`).ReplaceAllString(log, "")
}

func upgradeAfter(log, line string) string {
	before, after, _ := strings.Cut(log, line)
	return underFirstRules + withoutIndexes(before+line) + "\n" + `upgraded "rules":2` + after
}

func TestFirstRulesKeepTheirInvariants(t *testing.T) {
	checkTampered(t, firstRulesLog, []tampering{
		{stalls, `reserved ` + gangsRoom, "ann/g has a reservation already"},
		{stalls, another + `reserved "request":"cy/c"`, "root.p.a has a reservation already"},
		{stalls, another + `reserved "request":"cy/c","nodes":["n1"],"members":[1],"held":true`, "n1 is reserved already"},
		{stalls, stalls + "\n" + stalls, "stalled can become true"},
		{stalls, `yielded "request":"ann/g"`, "turns are off"},
		{gangsRoom, gangsRoom + `,"turn":true`, "does not allow"},
		{`"priority":1`, `"priority":0`, "does not outrank"},
	})
}

// In sharedLog ann's queue takes all of n1 and is preempted for bob's, which has half. She reserves, takes a turn, and pays for it.
var sharedLog = strings.NewReplacer("ANN", `"request":"ann/a",`+annsAsk, "BOB", `"request":"bob/b",`+bobsAsk).Replace(strings.Join([]string{
	`configured "config":{"preemption":{"enabled":true,"after":"0s","grace":"0s","max_turn":"1m"},"shared_partitions":["x"],` +
		`"queues":[{"name":"a","max_run":"1h"},{"name":"b"}]}`,
	`node_joined "node":"n1","partition":"default","resources":{"cpu":4},"maintenance":"none"`,
	`node_joined "node":"x1","partition":"x","resources":{"cpu":1},"maintenance":"none"`,
	`accepted ANN,"count":1,"requeue":true,"estimate":"5s",`,
	`allocated "allocation":"ann/a/0","index":0,ANN,"node":"n1","expected_run":"5s"`,
	`accepted BOB,"count":1,`,
	`reserved ` + bobsClearing + `,`,
	`preempting "allocation":"ann/a/0","request":"ann/a","node":"n1","reason":"preemption","for":"bob/b",`,
	`released "allocation":"ann/a/0","index":0,ANN,"node":"n1","reason":"preempted","requeued":true,`,
	`unreserved ` + bobsClearing + `,`,
	`allocated "allocation":"bob/b/0","index":0,BOB,"node":"n1",`,
	`reserved ` + annsTurn + `,"expected_run":"5s",`,
	`vetoed "request":"ann/a","pending":1`,
	pause,
	`released "time":20000,"allocation":"bob/b/0","index":0,BOB,"node":"n1","reason":"completed",`,
	`finished "request":"bob/b","outcome":"completed",`,
	`unreserved ` + annsTurn + `,`,
	`allocated "allocation":"ann/a/1","index":0,"attempt":1,ANN,"node":"n1","expected_run":"5s","protected_until":30000,`,
	`veto_cleared "request":"ann/a"`,
	whileProtected,
	`released "time":25000,"allocation":"ann/a/1","index":0,ANN,"node":"n1","started":20000,"reason":"completed",`,
	pays + `,`,
	`finished "request":"ann/a","outcome":"completed"`,
	`node_lost "node":"x1"`,
}, "\n"))

const (
	annsAsk        = `"queue":"root.a","partition":"default","resources":{"cpu":4}`
	bobsAsk        = `"queue":"root.b","partition":"default","resources":{"cpu":2}`
	bobsClearing   = `"request":"bob/b","nodes":["n1"],"members":[1],"held":true,"seniority":7`
	annsTurn       = `"request":"ann/a","nodes":["n1"],"members":[1],"turn":true,"seniority":12`
	whileProtected = `marked "protected":1`
	pays           = `turn_ended "request":"ann/a","paid":"10s"`
)

func TestTamperedGuaranteesAndTurnsFail(t *testing.T) {
	const (
		anns     = `accepted "request":"ann/c",` + annsAsk + `,"count":1,` + "\n"
		preempts = `accepted "request":"bob/b",` + bobsAsk + `,"count":1,` + "\nreserved " + bobsClearing + ",\n" +
			`preempting "allocation":"ann/a/1","request":"ann/a","node":"n1","deadline":20000,"reason":"preemption","for":"bob/b"`
	)
	checkTampered(t, sharedLog, []tampering{
		{`{"name":"b"}`, `{"name":"b","capacity":"0%"}`, "root.a is within its guarantee"},
		{`"expected_run":"5s"`, `"expected_run":"6s"`, "expected run of 6s"},
		{`"max_run":"1h"`, `"max_run":"4s"`, "expected run of 5s"},
		{`"requeued":true`, `"requeued":true,"least_run":"9s"`, "expected run of 5s"},
		{annsTurn, annsTurn + `,"nodes":["x1"]`, "may not have this claim on x"},
		{annsTurn, annsTurn + `,"nodes":["n1","x1"],"members":[1,1]`, "in different partitions"},
		{pause, anns + `reserved "request":"ann/c","turn":true,"seniority":15`, "root.a has a turn already"},
		{whileProtected, anns + `reserved "request":"ann/c","turn":true,"seniority":15`, "root.a has a turn already"},
		{pause, `yielded "request":"ann/a"`, "earns turns already"},
		{pause, `yielded "request":"bob/b"`, "does not wait"},
		{pause, pays, "is on no turn"},
		{`"protected_until":30000`, `"protected_until":80001`, "not within max_turn"},
		{whileProtected, preempts, "ann/a/1 is protected until 30000"},
		{whileProtected, pays, "its turn lasts until 30000"},
		{whileProtected, `marked "time":30000`, "is over, and has not been ended"},
		{`"paid":"10s"`, `"paid":"4s"`, "pays for less time"},
		{pays, `marked "x":0`, "still has a reservation or a turn"},
	})
}
