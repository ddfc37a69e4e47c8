package deploy

import (
	"regexp"
	"strings"
	"testing"
)

func TestEachAlertHasItsRunbook(t *testing.T) {
	const page = "docs/reference/monitoring.md"
	text := read(t, "../"+page)
	for _, alert := range alerts(t) {
		if want := page + "#" + strings.ToLower(alert.Alert); alert.Annotations.Runbook != want {
			t.Errorf("the runbook of %s is %q, want %q", alert.Alert, alert.Annotations.Runbook, want)
		}
		if !regexp.MustCompile(`(?m)^#+ ` + alert.Alert + `$`).MatchString(text) {
			t.Errorf("%s has no heading %s", page, alert.Alert)
		}
	}
}
