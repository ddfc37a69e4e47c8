package projector_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/allot/allot/events"
)

const hour = events.Time(3_600_000)

func TestBookingsAreListedInPages(t *testing.T) {
	w := newWorld(t)
	for i, id := range []string{"later", "b", "a"} {
		w.send(id, &events.Heartbeat{Resources: cpu(1)})
		w.send("ops", &events.Booking{ID: id, Nodes: []string{id}, Users: []string{"ann"}, From: hour * events.Time(1-min(i, 1)), Until: 2 * hour})
	}
	var got []string
	for q := (events.BookingsQuery{Limit: 1}); len(got) == 0 || q.Page != ""; {
		reply, err := w.Ask(t.Context(), &q)
		if err != nil {
			t.Fatal(err)
		}
		page := reply.(*events.BookingsReply)
		got, q.Page = append(got, fmt.Sprint(page.Bookings[0].ID, " ", page.Bookings[0].Begun)), page.Next
	}
	if want := []string{"a true", "b true", "later false"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestForecastsForeseeBlocksWindowsAndBookings(t *testing.T) {
	w := newWorld(t)
	ask := func(id, node string, estimate time.Duration, after ...events.Dependency) {
		on := []events.Constraint{{Attribute: events.HostAttribute, In: events.Values{node}}}
		w.send("joe", &events.Request{ID: id, Resources: cpu(1), Constraints: on, Estimate: events.Duration(estimate), After: after})
	}
	for _, node := range []string{"serviced", "booked", "free"} {
		w.send(node, &events.Heartbeat{Resources: cpu(1)})
	}
	w.send("ops", &events.Maintenance{Node: "serviced", Mode: events.ModeDrain, From: hour, Until: 3 * hour})
	w.send("ops", &events.Booking{ID: "course", Nodes: []string{"booked"}, Users: []string{"ann"}, From: hour, Until: 4 * hour})
	ask("window", "serviced", 2*time.Hour)
	ask("booking", "booked", 2*time.Hour)
	ask("then", "free", time.Hour, events.Dependency{Request: "window"})
	ask("else", "free", time.Hour, events.Dependency{Request: "window", On: events.OnFailure})
	w.send("joe", &events.Request{ID: "late", Resources: cpu(1), NotBefore: 9 * hour})
	for id, want := range map[events.RequestID]events.Time{"joe/window": 3 * hour, "joe/booking": 4 * hour, "joe/then": 5 * hour, "joe/late": 9 * hour, "joe/else": 0} {
		why, err := w.Why(t.Context(), id)
		if err != nil || why.ExpectedStart != want || want == 0 && why.Forecast.NoStart != events.NoStartSkipped {
			t.Fatalf("%s is expected at %d, and not %d: %+v, %v", id, why.ExpectedStart, want, why.Forecast, err)
		}
		if why.Chain != nil && why.Chain.End.ExpectedStart != 3*hour {
			t.Errorf("the end of the chain of %s is expected at %d", id, why.Chain.End.ExpectedStart)
		}
	}
	if blocked := collect(t, w.Requests(t.Context(), events.RequestsQuery{Verdict: events.VerdictBlocked})); len(blocked) != 3 {
		t.Errorf("these are blocked: %+v", blocked)
	}
}

func TestAPlanSaysThatARequestWouldBeBlockedOrSkipped(t *testing.T) {
	w := newWorld(t)
	w.send("n1", &events.Heartbeat{Resources: cpu(2)})
	w.send("joe", &events.Request{ID: "runs", Resources: cpu(1), Estimate: events.Duration(time.Hour)})
	w.send("joe", &events.Request{ID: "gone", Resources: cpu(1)})
	w.send("joe", &events.Cancel{Request: "joe/gone"})
	plan := func(after string) *events.PlanReply {
		reply, err := w.Ask(t.Context(), &events.PlanQuery{Request: events.Request{Resources: cpu(1), After: []events.Dependency{{Request: after}}}})
		if err != nil {
			t.Fatal(err)
		}
		return reply.(*events.PlanReply)
	}
	if why := plan("runs").Why; why.Verdict != events.VerdictBlocked || why.ExpectedStart != hour {
		t.Errorf("after one that runs: %+v", why)
	}
	if why := plan("gone").Why; why.Outcome != events.OutcomeSkipped || why.Because != "joe/gone" {
		t.Errorf("after one that was cancelled: %+v", why)
	}
	if got := plan("typo"); got.Rejected == nil || got.Why != nil {
		t.Errorf("after one that is unknown: %+v", got)
	}
}

func TestAURLTakesTheKeysOfBatchWork(t *testing.T) {
	for target, want := range map[string]string{
		`requests?labels=team = a b,run=`: `{"labels":{"run":"","team":"a b"}}`,
		`requests?labels={"team":"a,b"}`:  `{"labels":{"team":"a,b"}}`,
		`requests?labels=team`:            `labels: expected KEY=VALUE, got "team"; if a value has a comma, give a map in JSON`,
		`requests?labels=team=a,team=b`:   `labels: "team" is given twice`,
		`usage?by=Label: Team`:            `{"by":"label:Team"}`,
		`usage?by=USER`:                   `{"by":"user"}`,
		`usage?by=label:`:                 `by: expected user, queue or label:KEY, got "label:"`,
		`plan?resources={"cpu":1}&indexes=7&max_running=2&after=[{"request":"a","on":"any"}]&not_before=1970-01-01T00:00:01Z` +
			`&retries=1&max_run=2h&requeue_at_max_run=true&grace=30&labels=run=7`: `{"id":"","resources":{"cpu":1},"indexes":"7","max_running":2,` +
			`"after":[{"request":"a","on":"any"}],"not_before":1000,"retries":1,"max_run":"2h","requeue_at_max_run":true,"grace":"30s","labels":{"run":"7"}}`,
	} {
		name, parameters, _ := strings.Cut(target, "?")
		values, _ := url.ParseQuery(parameters)
		q, err := events.DecodeURLQuery(events.QueryName(name), values)
		got, _ := json.Marshal(q)
		if err != nil {
			got = []byte(err.Error())
		}
		if diff := cmp.Diff(want, string(got)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", target, diff)
		}
	}
}
