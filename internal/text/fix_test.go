package text_test

import (
	"strings"
	"testing"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/text"
	"github.com/allot/allot/projector"
)

func TestPlanSaysWhetherItWouldWaitOrBeDropped(t *testing.T) {
	t.Parallel()
	views := client.NewViews(projector.Offline(allocator.New()).As("joe"))
	for want, maxWait := range map[string]*events.Duration{"joe/x would wait": nil, "joe/x would be dropped": new(events.Duration(0))} {
		plan, err := views.Plan(t.Context(), events.Request{ID: "x", Resources: events.Resources{events.CPU: events.Unit}, MaxWait: maxWait})
		if err != nil {
			t.Fatal(err)
		}
		if got := text.Plan(plan); !strings.HasPrefix(got, want) {
			t.Errorf("the plan does not begin with %q:\n%s", want, got)
		}
	}
}
