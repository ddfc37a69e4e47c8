package plot

import (
	"bytes"
	"encoding/xml"
	"slices"
	"testing"

	"github.com/allot/allot/internal/simulate"
)

func TestLinesAreToScaleAndNamesStayText(t *testing.T) {
	results := []*simulate.Result{{
		Config: "</text><script>&\x00", Duration: 100, Figures: simulate.Figures{Allocated: map[string]float64{"cpu": 1}},
		Timeline: []simulate.Sample{{Until: 50, Use: map[string]float64{"cpu": 1}, Backlog: 8}, {Until: 100, Use: map[string]float64{"cpu": 0.5}, Backlog: 4}},
	}}
	var out bytes.Buffer
	if err := Write(&out, results); err != nil {
		t.Fatal(err)
	}
	type polyline struct {
		Points string `xml:"points,attr"`
	}
	var drawn struct {
		Texts []string   `xml:"g>text"`
		Lines []polyline `xml:"g>g>polyline"`
	}
	if err := xml.Unmarshal(out.Bytes(), &drawn); err != nil {
		t.Fatal(err)
	}
	if want := []string{`</text><script>&\x00`, "cpu allocated", "jobs waiting"}; !slices.Equal(drawn.Texts, want) {
		t.Errorf("got %q, want %q", drawn.Texts, want)
	}
	if fullThenHalf := (polyline{"215.0,-150.0 645.0,-75.0 "}); !slices.Equal(drawn.Lines, []polyline{fullThenHalf, fullThenHalf}) {
		t.Errorf("got %q", drawn.Lines)
	}
}
