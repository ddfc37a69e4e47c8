package main

import (
	"fmt"
	"strings"
)

func (r results) dashboard() table {
	rows := table{{"Page", "Drawn in", "CPU time to open", "Share of a core while open"}}
	for _, name := range r.under("Pages/") {
		page := strings.NewReplacer("Pages/", "", "/", ": ", "_", " ").Replace(name)
		rows = append(rows, []string{page, millis(r.of(name, "ms/draw")), seconds(r.of(name, "cpu-s/open")), fmt.Sprintf("%.1f%%", r.of(name, "%core"))})
	}
	return rows
}
