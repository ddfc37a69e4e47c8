package events_test

import (
	"strings"
	"testing"

	"github.com/allot/allot/events"
)

func TestADryRunTakesAConfigOfAnyLegalSize(t *testing.T) {
	config := `{"admins": [` + strings.Repeat(`"somebody",`, events.MaxBodyBytes/8) + `"ann"]}`
	inBody, err := events.DecodeQuery(events.QueryDryRun, []byte(`{"config": `+config+`}`))
	if err != nil {
		t.Fatal(err)
	}
	inURL, err := events.DecodeURLQuery(events.QueryDryRun, map[string][]string{"config": {config}})
	if err != nil {
		t.Fatal(err)
	}
	for _, q := range []events.Query{inBody, inURL} {
		if admins := q.(*events.DryRunQuery).Config.Admins; admins[len(admins)-1] != "ann" {
			t.Errorf("the last admin is %s", admins[len(admins)-1])
		}
	}
	for body, want := range map[string]string{`{}`: "config: a config is required", `{"config": {"queues": [{}]}}`: "config.queues[0].name"} {
		if _, err := events.DecodeQuery(events.QueryDryRun, []byte(body)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", body, err, want)
		}
	}
}
