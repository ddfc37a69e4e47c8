package main

import (
	"fmt"
	"strings"
)

// dashboard takes from each page's CPU what the server uses with no page open.
func (r results) dashboard() table {
	rows := table{{"Page", "Drawn in", "CPU time to open", "Share of a core while open"}}
	for _, name := range r.under("Pages/") {
		cluster, page, _ := strings.Cut(strings.TrimPrefix(name, "Pages/"), "/")
		if page != "none" {
			share := max(0, r.of(name, "%core")-r.of("Pages/"+cluster+"/none", "%core"))
			label := cluster + ": " + strings.ReplaceAll(page, "_", " ")
			rows = append(rows, []string{label, millis(r.of(name, "ms/draw")), seconds(r.of(name, "cpu-s/open")), fmt.Sprintf("%.1f%%", share)})
		}
	}
	return rows
}
