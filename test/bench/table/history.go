package main

import "strings"

func (r results) historyPages() table {
	rows := table{{"List", "Rows", "Pages", "CPU time of a page", "Slowest page"}}
	for _, name := range r.under("History/page/") {
		list := strings.NewReplacer("History/page/", "", "/", ": ", "_", " ").Replace(name)
		rows = append(rows, []string{list, number(r.of(name, "rows"), ""), number(r.of(name, "pages"), ""), millis(r.of(name, "cpu-ms")), millis(r.of(name, "worst-ms"))})
	}
	return rows
}

func (r results) historyCosts() table {
	rows := table{
		{"The same log", "CPU time", "Space"},
		{"building the ledger, for each request", micros(r.of("History/build", "cpu-µs/request")), number(r.of("History/build", "stored-B/request"), " bytes on disk")},
	}
	for _, name := range r.under("History/file/") {
		command := strings.NewReplacer("History/file/", "", "_", " ").Replace(name)
		rows = append(rows, []string{"`allot " + command + " --log FILE`", seconds(r.of(name, "cpu-s")), number(r.of(name, "rss-MiB"), " MiB of memory")})
	}
	return rows
}
