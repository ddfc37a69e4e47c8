package web

import "strconv"

// Page is one page of a list. It has the rows from From up to, but not including, To.
type Page struct {
	// Number counts from 1.
	Number int `json:"number"`
	Pages  int `json:"pages"`
	Total  int `json:"total"`
	From   int `json:"from"`
	To     int `json:"to"`
}

// pageOf returns the page with a number, or the nearest that exists, since a list may shrink under an open page.
func pageOf(total, number, size int) Page {
	pages := max(1, (total+size-1)/size)
	number = min(max(number, 1), pages)
	return Page{Number: number, Pages: pages, Total: total, From: (number - 1) * size, To: min(number*size, total)}
}

// PageNumber returns the page that a parameter asks for, or else the first.
func (s Scene) PageNumber(param string) int {
	number, _ := strconv.Atoi(s.Params.Get(param))
	return max(number, 1)
}
