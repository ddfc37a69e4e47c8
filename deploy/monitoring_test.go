package deploy

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

type rule struct {
	Alert       string `yaml:",omitempty"`
	Record      string `yaml:",omitempty"`
	Expr        string
	Annotations struct{ Summary, Runbook string } `yaml:",omitempty"`
}

type (
	ruleGroup struct {
		Name  string
		Rules []rule
	}
	ruleFile struct{ Groups []ruleGroup }
)

func alerts(t *testing.T) (rules []rule) {
	var file ruleFile
	check(t, yaml.Unmarshal([]byte(read(t, "prometheus/alerts.yml")), &file))
	for _, group := range file.Groups {
		rules = append(rules, group.Rules...)
	}
	if len(rules) == 0 {
		t.Fatal("there are no alerts")
	}
	return rules
}

// query is a PromQL expression, and the legend or summary that uses its labels.
type query struct{ Expr, LegendFormat string }

var labelValues = regexp.MustCompile(`^label_values\((.*), (\w+)\)$`)

func dashboardQueries(t *testing.T) (queries []query) {
	var dashboard struct {
		Panels     []struct{ Targets []query }
		Templating struct{ List []struct{ Query string } }
	}
	check(t, json.Unmarshal([]byte(read(t, "grafana/allot.json")), &dashboard))
	for _, panel := range dashboard.Panels {
		queries = append(queries, panel.Targets...)
	}
	if len(queries) == 0 {
		t.Fatal("the dashboard has no queries")
	}
	for _, variable := range dashboard.Templating.List {
		if match := labelValues.FindStringSubmatch(variable.Query); match != nil {
			queries = append(queries, query{match[1], "{{" + match[2] + "}}"})
		}
	}
	return queries
}

var (
	sampleLine = regexp.MustCompile(`(?m)^(\w+)(\{.*\})? `)
	selector   = regexp.MustCompile(`\b(up|(?:allot|go|process)_\w+)\b(\{[^}]*\})?`)
	matcher    = regexp.MustCompile(`(\w+)[=!~]+"([^"]*)"`)
	grouping   = regexp.MustCompile(`\b(?:by|on|without|ignoring) ?\(([^)]*)\)`)
	legend     = regexp.MustCompile(`\{\{ ?(?:\$labels\.)?(\w+) ?\}\}`)
)

// labels has the values of each label of a metric.
type labels map[string][]string

// scrape returns what Prometheus would hold, with the labels that prometheus.yml has it add.
func (c *cluster) scrape(t *testing.T) map[string]labels {
	var config struct {
		Jobs []struct {
			Name    string                               `yaml:"job_name"`
			Targets []struct{ Labels map[string]string } `yaml:"static_configs"`
		} `yaml:"scrape_configs"`
	}
	check(t, yaml.Unmarshal([]byte(read(t, "prometheus/prometheus.yml")), &config))
	metrics := map[string]labels{}
	for _, sample := range sampleLine.FindAllStringSubmatch("up 1\n"+string(get(t, c.httpPorts[0], "/metrics")), -1) {
		name := sample[1]
		if metrics[name] == nil {
			metrics[name] = labels{"job": {config.Jobs[0].Name}, "instance": nil}
			for label, value := range config.Jobs[0].Targets[0].Labels {
				metrics[name][label] = []string{value}
			}
		}
		for _, pair := range matcher.FindAllStringSubmatch(sample[2], -1) {
			metrics[name][pair[1]] = append(metrics[name][pair[1]], pair[2])
		}
	}
	return metrics
}

// unknown lists the metrics, labels and values that a query names but the server does not export.
func (q query) unknown(metrics map[string]labels) (missing []string) {
	var shown []string
	for _, match := range slices.Concat(grouping.FindAllStringSubmatch(q.Expr, -1), legend.FindAllStringSubmatch(q.LegendFormat, -1)) {
		shown = append(shown, strings.Fields(strings.ReplaceAll(match[1], ",", " "))...)
	}
	selectors := selector.FindAllStringSubmatch(q.Expr, -1)
	if len(selectors) == 0 {
		return []string{"any metric"}
	}
	for _, match := range selectors {
		name, has := match[1], metrics[match[1]]
		if has == nil {
			missing = append(missing, name)
			continue
		}
		for _, pair := range matcher.FindAllStringSubmatch(match[2], -1) {
			if values, ok := has[pair[1]]; !ok || !strings.HasPrefix(pair[2], "$") && !slices.Contains(values, pair[2]) {
				missing = append(missing, name+" with "+pair[0])
			}
		}
		for _, label := range shown {
			if _, ok := has[label]; !ok {
				missing = append(missing, name+" with "+label)
			}
		}
	}
	return missing
}

func (c *cluster) checkMetrics(t *testing.T) {
	queries := dashboardQueries(t)
	for _, alert := range alerts(t) {
		queries = append(queries, query{alert.Expr, alert.Annotations.Summary})
	}
	// The active server sets the log's limit in the background.
	eventually(t, "the input log has its limit", func() bool { return c.scrape(t)["allot_input_log_limit_bytes"] != nil })
	metrics := c.scrape(t)
	for _, q := range queries {
		if missing := q.unknown(metrics); missing != nil {
			t.Errorf("%s: the server lacks %q", q.Expr, missing)
		}
	}
	for _, wrong := range []query{
		{Expr: "allot_redy"}, {Expr: `allot_inputs_total{kind="tock"}`}, {Expr: `allot_ready{queue="$queue"}`},
		{Expr: "sum by (cluster, queue) (allot_ready)"}, {"allot_ready", "{{ $labels.queue }}"},
	} {
		if wrong.unknown(metrics) == nil {
			t.Errorf("%v passes", wrong)
		}
	}
}

func TestPrometheusAcceptsItsFiles(t *testing.T) {
	need(t, "promtool")
	run(t, "promtool", "check", "config", "prometheus/prometheus.yml")
	run(t, "promtool", "check", "rules", "prometheus/alerts.yml")
}

func TestEachAlertFiresAndStaysQuiet(t *testing.T) {
	need(t, "promtool")
	run(t, "promtool", "test", "rules", "prometheus/alerts_test.yml")
	cases := read(t, "prometheus/alerts_test.yml")
	for _, alert := range alerts(t) {
		if !strings.Contains(cases, "- {alertname: "+alert.Alert+",") || !strings.Contains(cases, "- alertname: "+alert.Alert+"\n") {
			t.Errorf("alerts_test.yml lacks a quiet or a firing case of %s", alert.Alert)
		}
	}
}

func TestDashboardQueriesParse(t *testing.T) {
	need(t, "promtool")
	group := ruleGroup{Name: "dashboard"}
	for _, q := range dashboardQueries(t) {
		group.Rules = append(group.Rules, rule{Record: "panel", Expr: strings.ReplaceAll(q.Expr, "$__rate_interval", "1m")})
	}
	file, err := yaml.Marshal(ruleFile{[]ruleGroup{group}})
	check(t, err)
	run(t, "promtool", "check", "rules", "--lint=none", write(t, filepath.Join(t.TempDir(), "rules.yml"), string(file)))
}
