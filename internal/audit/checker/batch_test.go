package checker

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

const (
	oneCPU = `"queue":"root.q","partition":"default","resources":{"cpu":1}`
	idles  = `marked "x":0`
)

var shorthand = regexp.MustCompile(`(?m)^(\w+) ((\w+/\w+)(/\d+)?)(?: on (\w+))?( |,$|$)`)

// expand writes out lines such as `allocated ann/a/0 on n1 "index":0`. Each request asks for one cpu, unless its line says otherwise.
func expand(log string) string {
	return shorthand.ReplaceAllStringFunc(log, func(start string) string {
		m := shorthand.FindStringSubmatch(start)
		keys := fmt.Sprintf(`%s "request":%q,"allocation":%q,"node":%q,%s`, m[1], m[3], m[2], m[5], oneCPU)
		return keys + strings.Replace(m[6], " ", ",", 1)
	})
}

func joins(node string, cpus int) string {
	return fmt.Sprintf(`node_joined "node":%q,"partition":"default","resources":{"cpu":%d},"maintenance":"none"`, node, cpus)
}

// In arrayLog index 2 is retried on the other node, 4 loses its node twice, and 6 is done.
var arrayLog = `configured "config":{"max_losses":2,"queues":[{"name":"q"}]}
` + joins("n1", 4) + `
` + joins("n2", 4) + `
accepted ann/a "indexes":"2-6:2","count":3,"max_running":2,"retries":1,"requeue":true,
allocated ann/a/0 on n1 "index":2,
allocated ann/a/1 on n2 "index":4,
vetoed ann/a "pending":1
` + pause + `
released ann/a/0 on n1 "time":130000,"index":2,"reason":"completed","exit_code":1,"requeued":true,"retry":1,"avoid_until":730000,
allocated ann/a/2 on n2 "index":2,"attempt":1
released ann/a/2 on n2 "time":260000,"started":130000,"index":2,"reason":"completed","exit_code":2,
allocated ann/a/3 on n1 "index":6,
veto_cleared ann/a
released ann/a/3 on n1 "started":260000,"index":6,"reason":"completed"
` + joins("n3", 4) + `
released ann/a/1 on n2 "index":4,"reason":"lost","requeued":true,"losses":1,
node_lost "node":"n2",
allocated ann/a/4 on n3 "index":4,"attempt":1
released ann/a/4 on n3 "started":260000,"index":4,"reason":"lost","losses":2,
finished ann/a "outcome":"failed","tally":{"count":3,"done":1,"failed":2,"failed_indexes":"2,4"},
node_lost "node":"n3"`

func TestTamperedArraysFail(t *testing.T) {
	checkTampered(t, arrayLog, []tampering{
		{`n1 "index":2,`, `n1,`, "should have the index 2"},
		{`n2 "index":4,`, `n2 "index":2,`, "should have the index 4"},
		{`n2 "index":4,`, `n2 "index":6,`, "should have the index 4"},
		{`n1 "index":6,`, `n1 "index":2,"attempt":2,`, "should have the index 6"},
		{`"time":130000,"index":2`, `"time":130000,"index":4`, "should have the index 2"},
		{`"index":2,"attempt":1`, `"index":2`, "has had 1 allocations before"},
		{`"indexes":"2-6:2"`, `"indexes":"6-2"`, "runs backward"},
		{pause, `updated ann/a "count":4`, "only 3 indexes"},
		{`"done":1`, `"done":2`, "the tally should be"},
		{`"failed_indexes":"2,4"`, `"failed_indexes":"2,6"`, "the tally should be"},
		{`,"tally":{"count":3,"done":1,"failed":2,"failed_indexes":"2,4"}`, ``, "should have a tally"},
		{`"outcome":"failed"`, `"outcome":"completed"`, "if all its work is done"},

		{`"max_running":2`, `"max_running":1`, "has reached its max_running of 1"},
		{pause, `updated ann/a "count":3,"max_running":1`, "has reached its max_running of 1"},
		{pause, `updated ann/a "count":3,"max_running":0`, "could be placed"},
		{pause, `reserved ann/a "nodes":["n1"],"members":[1],"seniority":8`, "than its block or its max_running lets start"},

		{`"retries":1`, `"retries":0`, "requeued should be false"},
		{`"retries":1`, `"retries":2`, "requeued should be true"},
		{`"retry":1`, `"retry":0`, "retry should be 1"},
		{`"avoid_until":730000`, `"avoid_until":86530000`, "avoid_until should be 730000"},
		{`ann/a/2 on n2`, `ann/a/2 on n1`, "should have the index 6"},
		{pause, `updated ann/a "count":2,` + "\nveto_cleared ann/a\n" + `released ann/a/0 on n1 "time":130000,"index":2,"reason":"completed","exit_code":1,"requeued":true,"retry":1,"avoid_until":730000,` +
			"\n" + `allocated ann/a/2 on n1 "index":2,"attempt":1`, "has failed on n1, and there is another node"},

		{`"max_losses":2`, `"max_losses":1`, "requeued should be false"},
		{`"max_losses":2`, `"max_losses":0`, "requeued should be true"},
		{`"losses":2`, `"losses":3`, "losses should be 2"},
		{`,"losses":1`, ``, "with no count of losses"},
		{`ann/a/1 on n2 "index":4,"reason"`, `ann/a/1 on n2 "time":600001,"index":4,"reason"`, "counts no losses"},
		{`node_lost "node":"n2"`, idles, "the loss of n2, which is live"},
	})
}

// In upgradedArrayLog one allocation has ended under rules 1, so the two that run get the indexes 1 and 2.
var upgradedArrayLog = underFirstRules + `configured "config":{"queues":[{"name":"q"}]}
` + joins("n1", 2) + `
accepted ann/a "count":4,
allocated ann/a/0 on n1,
allocated ann/a/1 on n1,
vetoed ann/a "pending":2
released ann/a/1 on n1 "reason":"completed",
allocated ann/a/2 on n1
upgraded "rules":2,
released ann/a/2 on n1 "index":2,"reason":"completed",
allocated ann/a/3 on n1 "index":3,
veto_cleared ann/a
released ann/a/0 on n1 "index":1,"reason":"completed"
released ann/a/3 on n1 "index":3,"reason":"completed",
finished ann/a "outcome":"completed","tally":{"count":4,"done":4}`

func TestTamperedUpgradesFail(t *testing.T) {
	checkTampered(t, upgradedArrayLog, []tampering{
		{`ann/a/0 on n1,`, `ann/a/0 on n1 "index":0,`, "rules version 1 has none"},
		{`"index":1`, `"index":0`, "should have the index 1"},
		{`"done":4`, `"done":3`, "the tally should be"},
	})
}

// In pipelineLog a fails. So b is skipped, c starts, and d starts at its time.
var pipelineLog = `configured "config":{"queues":[{"name":"q"}]}
` + joins("n1", 4) + `
accepted ann/a "count":1,
allocated ann/a/0 on n1 "index":0
accepted ann/b "count":1,"after":[{"request":"ann/a","on":"success"}],"blocked":true,
vetoed ann/b "pending":1
accepted ann/c "count":1,"max_wait":"1s","after":[{"request":"ann/b","on":"failure"}],"blocked":true,
vetoed ann/c "pending":1
` + pause + `
released ann/a/0 on n1 "time":5000,"index":0,"reason":"completed","exit_code":1,
finished ann/a "outcome":"failed",
` + bIsSkipped + `
unblocked ann/c,
allocated ann/c/0 on n1 "index":0,
veto_cleared ann/c
accepted ann/d "count":1,"not_before":9000,"after":[{"request":"ann/a","on":"any"}],"blocked":true,
vetoed ann/d "pending":1
unblocked ann/d "time":9000,
allocated ann/d/0 on n1 "index":0,
veto_cleared ann/d
released ann/c/0 on n1 "started":5000,"index":0,"reason":"completed",
finished ann/c "outcome":"completed"
released ann/d/0 on n1 "started":9000,"index":0,"reason":"completed",
finished ann/d "outcome":"completed"`

const bIsSkipped = `veto_cleared ann/b,
finished ann/b "outcome":"skipped","because":"ann/a",`

func TestTamperedPipelinesFail(t *testing.T) {
	const another = `accepted ann/e "count":1,` + "\n" + `allocated ann/e/0 on n1 "index":0,` + "\n"
	checkTampered(t, pipelineLog, []tampering{
		{`"on":"success"}],"blocked":true`, `"on":"success"}]`, "blocked should be true"},
		{`"not_before":9000`, `"not_before":5000`, "blocked should be false"},
		{`"request":"ann/a","on":"success"`, `"request":"ann/z","on":"success"`, "neither live nor finished"},
		{`"request":"ann/a","on":"success"`, `"request":"ann/b","on":"success"`, "neither live nor finished"},
		{`accepted ann/d `, `accepted ann/d "time":3605001,`, "neither live nor finished"},
		{pause, `allocated ann/b/0 on n1 "index":0`, "ann/b is blocked"},
		{pause, `reserved ann/b "nodes":["n1"],"members":[1],"seniority":9`, "than its block"},
		{pause, `dropped ann/c "time":5000,"count":1`, "has not reached a max_wait"},
		{pause, `unblocked ann/a`, "ann/a is not blocked"},
		{pause, `unblocked ann/b`, "still waits for its after"},
		{pause, `unblocked ann/b "by":"ann"`, "ann/b is left waiting"},
		{pause, bIsSkipped, "no dependency that can no longer come true"},
		{`"because":"ann/a"`, `"because":"ann/c"`, "no dependency that can no longer come true"},
		{`"on":"success"`, `"on":"any"`, "no dependency that can no longer come true"},
		{bIsSkipped, idles, "ann/b should have been skipped"},
		{bIsSkipped, `unblocked ann/b,`, "still waits for its after"},
		{`"on":"any"`, `"on":"success"`, "ann/d should have been skipped"},
		{`unblocked ann/c,`, idles, "ann/c should have been unblocked"},
		{`unblocked ann/c,`, another + `unblocked ann/c,`, "ann/c should have been unblocked"},
		{`"time":9000,`, `"time":8999,`, "still waits for its after or its not_before"},
		{`unblocked ann/d "time":9000,`, `marked "time":9000`, "ann/d should have been unblocked"},
	})
}

// In limitsLog a request waits again at its own time limit, and is then cancelled with its own grace.
var limitsLog = `configured "config":{"queues":[{"name":"q","max_run":"1h","max_grace":"1m"},` +
	`{"name":"u","max_leaves":1,"template":{"allow":["%user"]}}]}
` + joins("n1", 1) + `
accepted ann/a "count":2,"max_run":"10s","requeue_at_max_run":true,"requeue":true,"grace":"30s",
allocated ann/a/0 on n1 "index":0,
vetoed ann/a "pending":1
` + pause + `
preempting ann/a/0 on n1 "time":10000,"reason":"max_run","deadline":40000
released ann/a/0 on n1 "index":0,"reason":"preempted","requeued":true,
allocated ann/a/1 on n1 "index":0,"attempt":1
cancelling ann/a,
veto_cleared ann/a,
` + toldOfCancel + `
released ann/a/1 on n1 "time":40000,"started":10000,"index":0,"reason":"cancelled",
finished ann/a "outcome":"cancelled","tally":{"count":2}`

const toldOfCancel = `preempting ann/a/1 on n1 "reason":"cancel","deadline":40000`

func TestTamperedTimeLimitsAndCancelsFail(t *testing.T) {
	const own = `accepted bob/b "queue":"root.u.bob","count":1,` + "\n"
	checkTampered(t, limitsLog, []tampering{
		{`"max_run":"1h"`, `"max_run":"9s"`, "more than the max_run"},
		{`"max_grace":"1m"`, `"max_grace":"29s"`, "more than the max_grace"},
		{`"time":10000`, `"time":9999`, "the grace ends at 39999"},
		{`"max_run":"10s"`, `"max_run":"11s"`, "has not reached a max_run"},
		{pause, `marked "time":10000`, "has not been told to stop"},
		{`,"grace":"30s"`, ``, "the grace ends at 25000"},
		{pause, `configured "config":{"queues":[{"name":"q","max_grace":"5s"}]}`, "the grace ends at 15000"},
		{`"index":0,`, `"index":0,"expected_run":"41s",`, "expected run of 41s"},
		{`"requeue_at_max_run":true,`, ``, "overran should be true"},
		{`"preempted","requeued":true`, `"preempted"`, "requeued should be true"},

		{`cancelling ann/a,`, idles + `,`, "ann/a is not being cancelled"},
		{`cancelling ann/a,`, "cancelling ann/a,\ncancelling ann/a,", "is being cancelled already"},
		{toldOfCancel, idles, "has not been told to stop"},
		{toldOfCancel, toldOfCancel + "\n" + `updated ann/a "count":3`, "ann/a is being cancelled"},
		{`"reason":"cancelled",`, `"reason":"cancelled",` + "\n" + `allocated ann/a/2 on n1 "index":1,`, "nothing of ann/a waits"},
		{`"reason":"cancelled"`, `"reason":"preempted"`, "should be released as cancelled"},
		{`"reason":"cancelled"`, `"reason":"lost","requeued":true`, "requeued should be false"},
		{`"outcome":"cancelled"`, `"outcome":"failed"`, "has been cancelled"},

		{pause, `accepted bob/b "queue":"root.u.ann","count":1`, "root.u.ann does not allow bob"},
		{pause, own + `accepted cy/c "queue":"root.u.cy","count":1`, "past its max_leaves of 1"},
	})
}

// In strikesLog every task fails at once on n1, while one runs on n2. The request is kept off n1, tries it again, and is kept off for longer.
var strikesLog = `configured "config":{"queues":[{"name":"q"}]}
` + joins("n1", 1) + `
` + joins("n2", 1) + `
accepted ann/a "count":9,
allocated ann/a/0 on n2 "index":0,
allocated ann/a/1 on n1 "index":1,
vetoed ann/a "pending":7
released ann/a/1 on n1 "index":1,"reason":"completed","exit_code":1,"strikes":1,
allocated ann/a/2 on n1 "index":2
released ann/a/2 on n1 "index":2,"reason":"completed","exit_code":1,"strikes":2,
allocated ann/a/3 on n1 "index":3
` + pause + `
released ann/a/3 on n1 "index":3,"reason":"completed","exit_code":1,"strikes":3,
` + keptOff + `
allocated ann/a/4 on n1 "time":600000,"index":4,
` + onTrial + `
released ann/a/4 on n1 "started":600000,"index":4,"reason":"completed","exit_code":1,"strikes":4,
kept_off ann/a on n1 "until":3000000
released ann/a/0 on n2 "index":0,"reason":"cancelled",
veto_cleared ann/a,
finished ann/a "outcome":"cancelled","tally":{"count":9,"failed":4,"failed_indexes":"1-4"}
node_lost "node":"n2"`

const (
	keptOff = `kept_off ann/a on n1 "until":600000`
	onTrial = `kept_off ann/a on n1 "until":720000,"trial":true`
)

func TestTamperedStrikesFail(t *testing.T) {
	checkTampered(t, strikesLog, []tampering{
		{`"strikes":2`, `"strikes":3`, "strikes should be 2"},
		{`,"strikes":1`, ``, "strikes should be 1"},
		{`released ann/a/1 on n1 `, `released ann/a/1 on n1 "time":120001,`, "strikes should be 0"},
		{`"exit_code":1,"strikes":2`, `"exit_code":0`, "strikes should be 1"},
		{pause, keptOff, "too few strikes"},
		{keptOff, keptOff + `,"until":1`, "should last until 600000"},
		{`"until":3000000`, `"until":1200000`, "should last until 3000000"},
		{keptOff, onTrial, "is not on trial"},
		{`"until":720000`, `"until":610000`, "should last until 720000"},
		{`"time":600000`, `"time":599999`, "is kept off n1 until 600000"},
		{pause, `node_changed "node":"n2","partition":"default","maintenance":"cordon","by":"root"`, "there is no other node"},
		{pause, joins("n3", 1) + `,
allocated ann/a/4 on n3 "index":4,
released ann/a/0 on n2 "index":0,"reason":"completed","exit_code":1,"strikes":1,
released ann/a/4 on n3 "index":4,"reason":"completed","exit_code":1,"strikes":1,`, "seems to fail everywhere"},
		{keptOff, idles, "should have been kept off n1"},
		{onTrial, idles, "should have been kept off n1"},
	})
}

// In failedStartLog n1 cannot start a job that then runs on n2, and is set aside for ten minutes.
var failedStartLog = `configured "config":{"queues":[{"name":"q"}]}
` + joins("n1", 1) + `
` + joins("n2", 1) + `
accepted ann/a "count":1,
allocated ann/a/0 on n1 "index":0
` + pause + `
released ann/a/0 on n1 "index":0,"reason":"completed","exit_code":126,"failed_to_start":true,"requeued":true,"avoid_until":86400000,
allocated ann/a/1 on n2 "index":0,"attempt":1
` + n1Changes + `,"time":10000,"set_aside":{"request":"ann/a","until":610000}
` + whileSetAside + `
` + n1Changes + `,"time":610000
released ann/a/1 on n2 "index":0,"reason":"completed",
finished ann/a "outcome":"completed"
node_lost "node":"n2"`

const (
	n1Changes     = `node_changed "node":"n1","partition":"default","resources":{"cpu":1},"maintenance":"none"`
	whileSetAside = `marked "aside":1`
)

func TestTamperedFailedStartsFail(t *testing.T) {
	failsAgain := func(k int, node string) string {
		return fmt.Sprintf(`released ann/a/%d on %s "index":0,"reason":"completed","exit_code":126,"failed_to_start":true,"requeued":true,"avoid_until":86400000,`, k, node) + "\n"
	}
	const second = `allocated ann/a/1 on n2 "index":0,"attempt":1`
	checkTampered(t, failedStartLog, []tampering{
		{`"exit_code":126`, `"exit_code":0`, "a status other than 0"},
		{`,"requeued":true`, ``, "requeued should be true"},
		{pause, `node_lost "node":"n2"`, "requeued should be false"},
		{`ann/a/1 on n2`, `ann/a/1 on n1`, "has failed on n1"},
		{second, second + "\n" + joins("n3", 1) + "\n" + failsAgain(1, "n2") + `allocated ann/a/2 on n3 "index":0,"attempt":2` + "\n" + failsAgain(2, "n3"), "requeued should be false"},
		{`"time":10000`, `"time":9999`, "has run nowhere"},
		{`"time":10000`, `"time":10000,"node":"n2"`, "n2 has not failed to start ann/a"},
		{`"until":610000`, `"until":20000`, "should be set aside until 610000"},
		{whileSetAside, `accepted bob/b "count":1,` + "\n" + `allocated bob/b/0 on n1 "index":0`, "n1 is set aside"},
		{`"time":610000`, `"time":609999`, "is set aside until 610000"},
		{whileSetAside, `marked "time":610000`, "should have begun or ended at 610000"},
	})
}
