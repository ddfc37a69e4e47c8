package promises

import (
	"cmp"
	"testing"

	"github.com/allot/allot/events"
)

const gib = 1 << 30

// Random stories seldom come upon these ways to keep a request waiting.
var sieges = map[string]story{
	"it ranks first, and has no guarantee of cpu": {
		preempts: true, after: 10 * second, grace: 2 * minute, reserveAfter: 30 * second,
		queues:  []queueSpec{{name: "a", capacity: "2w"}, {name: "b", capacity: "{gpu: 2}"}},
		nodes:   []nodeSpec{{"n0", "r1", amounts{4 * device, 64 * gib, 4 * device}}},
		jobs:    []job{{queue: "b", at: 147 * second, ask: amounts{device / 2, 0, device / 2}, estimate: 100 * second, run: 100 * second}},
		streams: []stream{{job{queue: "a", at: 80 * second, ask: amounts{2 * device}, estimate: 103 * second, run: 103 * second}, 14 * second, 1}},
	},
	"each overrun makes another device the spare one": {
		preempts: true, after: 30 * second, reserveAfter: 2 * minute, placement: events.PlacementDefrag,
		queues:  []queueSpec{{name: "a", capacity: "2w"}, {name: "b", capacity: "1w"}},
		nodes:   []nodeSpec{{"n0", "r1", amounts{16 * device, 16 * gib, 4 * device}}},
		jobs:    []job{{queue: "b", at: 469 * second, ask: amounts{gpu: 3 * device}, estimate: 446 * second, run: 223 * second}},
		streams: []stream{{job{queue: "a", at: 14 * second, ask: amounts{gpu: device / 2}, estimate: 928 * second, run: 929 * second}, 146 * second, 2}},
	},
	"work that is about to end makes room look spare": {
		queues: []queueSpec{{name: "a", capacity: "2w"}, {name: "c", capacity: "1w"}, {name: "b", capacity: "1w", max: "50%", lendsNot: true}},
		nodes:  []nodeSpec{{"n0", "r1", amounts{4 * device, 64 * gib}}},
		jobs:   []job{{queue: "a", at: 570 * second, ask: amounts{0, 64 * gib}, estimate: second, run: 200 * second}},
		streams: []stream{
			{job{queue: "b", at: 117 * second, ask: amounts{0, 8 * gib}, count: 4, gang: true, estimate: 2135 * second, run: 427 * second}, 41 * second, 1},
			{job{queue: "c", at: 74 * second, ask: amounts{0, 16 * gib}, estimate: 16_700, run: 167 * second}, 37 * second, 2},
		},
	},
	"a max and the nodes stop it by turns": {
		reserveAfter: 30 * second, placement: events.PlacementPack,
		queues: []queueSpec{{name: "a", capacity: "3w", max: "50%"}, {name: "b", capacity: "3w"}, {name: "c", capacity: "2w"}},
		nodes:  []nodeSpec{{"n0", "r1", amounts{4 * device, 32 * gib}}, {"n1", "r1", amounts{8 * device, 32 * gib}}},
		jobs:   []job{{queue: "a", at: 451 * second, ask: amounts{6 * device}, estimate: 555 * second, run: 111 * second}},
		streams: []stream{
			{job{queue: "a", at: 58 * second, ask: amounts{device}, estimate: 46 * second, run: 92 * second}, 11 * second, 1},
			{job{queue: "b", at: 11 * second, ask: amounts{2 * device}, count: 4, gang: true, estimate: 562 * second, run: 281 * second}, 259 * second, 2},
		},
	},
	"its queue's other work hides that it gets no cpu": {
		reserveAfter: 30 * second,
		queues:       []queueSpec{{name: "a", capacity: "1w", max: "{cpu: 8}", children: []queueSpec{{name: "aa", capacity: "2w", priority: 1}, {name: "ab", capacity: "1w"}}}},
		nodes:        []nodeSpec{{"n0", "r1", amounts{16 * device, 32 * gib}}},
		jobs:         []job{{queue: "ab", at: 200 * second, ask: amounts{2 * device}, estimate: 35 * second, run: 35 * second}},
		streams: []stream{
			{job{queue: "aa", at: 98 * second, ask: amounts{4 * device}, estimate: 511 * second, run: 511 * second}, 61 * second, 3},
			{job{queue: "ab", at: 52 * second, ask: amounts{0, 4 * gib}, estimate: 396 * second, run: 396 * second}, 276 * second, 1},
		},
	},
	"it starts in cleared room while its turn is reserved for another task": {
		preempts: true, grace: 2 * minute, reserveAfter: 30 * second,
		queues:  []queueSpec{{name: "a", capacity: "{cpu: 4}"}, {name: "b", capacity: "2w"}},
		nodes:   []nodeSpec{{"n0", "r1", amounts{4 * device, 64 * gib, 2 * device}}},
		jobs:    []job{{queue: "a", at: 138 * second, ask: amounts{4 * device, 0, 2 * device}, count: 4, run: 1035 * second}},
		streams: []stream{{job{queue: "b", at: 2 * minute, ask: amounts{2 * device, 0, device}, estimate: 52 * second, run: 26 * second}, 18 * second, 2}},
	},
	"two resources under a max stop it by turns": {
		preempts: true, after: 10 * second, grace: 2 * minute, reserveAfter: 30 * second,
		queues: []queueSpec{{name: "a", capacity: "1w", max: "75%", children: []queueSpec{{name: "aa", capacity: "3w"}, {name: "ab", capacity: "3w", priority: 1}}}},
		nodes:  []nodeSpec{{"n0", "r1", amounts{8 * device, 64 * gib}}},
		jobs:   []job{{queue: "aa", at: 174 * second, ask: amounts{device, 48 * gib}, run: 1015 * second}},
		streams: []stream{
			{job{queue: "ab", at: 9 * second, ask: amounts{2 * device}, estimate: 80 * second, run: 81 * second}, 13 * second, 1},
			{job{queue: "ab", at: 17 * second, ask: amounts{0, 16 * gib}, count: 3, gang: true, estimate: 561 * second, run: 1122 * second}, 542 * second, 1},
		},
	},
}

func TestRareSiegesEnd(t *testing.T) {
	t.Parallel()
	for name, s := range sieges {
		s.placement, s.stopsAfter = cmp.Or(s.placement, events.PlacementSpread), hour
		s.jobs[0].user, s.jobs[0].name, s.jobs[0].count = "ann", "besieged", max(1, s.jobs[0].count)
		for i := range s.streams {
			j := &s.streams[i].job
			j.user, j.name, j.count = "bo", j.queue, max(1, j.count)
		}
		if w := play(&s, allFinish); w.broken != nil {
			t.Errorf("%s: %s\n%s", name, w.broken.detail, w.lastDecisions())
		}
	}
}
