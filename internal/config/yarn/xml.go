package yarn

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// placeholder matches what the usual template languages leave in a file that has not been filled in.
var placeholder = regexp.MustCompile(`\{\{.*?\}\}|\{%.*?%\}|<%.*?%>|<#[a-z]+|\$\{.*?\}|@[A-Z_]{3,}@|__[A-Z_]{3,}__|^\s*\$\w+\s*$`)

const unfilled = "this is a template that has not been filled in: it has %s"

// parser reads elements as Hadoop's Configuration does: by their names alone, however they nest.
type parser struct {
	*importer
	decoder *xml.Decoder
	file    string
	open    *property // the <property> that is being read
	field   string    // its child element whose text is being collected
	text    strings.Builder
}

// load adds a file's properties to those already read.
func (im *importer) load(file File) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), file.Data)
	p := parser{importer: im, decoder: xml.NewDecoder(bytes.NewReader(data)), file: file.Name}
	p.decoder.CharsetReader = declaredEncoding
	for err == nil && im.err == nil {
		var token xml.Token
		token, err = p.decoder.Token()
		switch token := token.(type) {
		case xml.StartElement:
			err = p.start(token)
		case xml.CharData:
			p.characters(token)
		case xml.EndElement:
			p.end(token.Name.Local)
		}
	}
	if err != nil && !errors.Is(err, io.EOF) {
		p.refuseSyntax(err, data)
	}
}

func declaredEncoding(name string, input io.Reader) (io.Reader, error) {
	if strings.HasPrefix(strings.ToLower(name), "utf-16") {
		return input, nil // already decoded, because of its byte order mark
	}
	encoding, err := htmlindex.Get(name)
	if err != nil {
		return nil, err
	}
	return encoding.NewDecoder().Reader(input), nil
}

func (p *parser) here(name string) Subject {
	line, _ := p.decoder.InputPos()
	return Subject{name, Place{p.file, line}}
}

func (p *parser) refuseSyntax(err error, data []byte) {
	at, cause := p.here(""), err.Error()
	if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
		cause = syntax.Msg
	}
	line := bytes.SplitN(data, []byte("\n"), at.Place.Line+1)[at.Place.Line-1]
	switch found := placeholder.Find(line); {
	case strings.HasPrefix(cause, "unexpected EOF"):
		p.refuse(at, "the file is cut short: it ends before </configuration>")
	case found != nil:
		p.refuse(at, unfilled, brief(string(found)))
	case cause == "invalid UTF-8":
		p.refuse(at, `the text is not UTF-8; save it so, or name its encoding in <?xml version="1.0" encoding="..."?>`)
	default:
		p.refuse(at, "not well-formed XML: %s", brief(cause))
	}
}

func (p *parser) start(element xml.StartElement) error {
	name := element.Name.Local
	switch {
	case p.field != "":
		p.nested(element)
	case name == "allocations":
		p.refuse(p.here(""), "this file is for YARN's FairScheduler; convert it with 'yarn fs2cs', and import the result")
	case name == "include":
		p.refuse(p.here(""), "the file includes %q, and no other file is read; paste its properties in, or run 'xmllint --xinclude'",
			brief(attribute(element, "href")))
	case name == "property":
		p.open = &property{
			Subject: p.here(attribute(element, "name")),
			value:   attribute(element, "value"), final: attribute(element, "final") == "true",
		}
	case p.open != nil && (name == "name" || name == "value" || name == "final"):
		p.field = name
		p.text.Reset()
	case name == "description" || name == "source" || name == "tag":
		return p.decoder.Skip()
	case name != "configuration":
		p.note(noEffect, "Hadoop ignores this element here too", p.here("<"+name+">"))
	}
	return nil
}

// nested handles an element where only text belongs.
func (p *parser) nested(element xml.StartElement) {
	p.open.element = "<" + element.Name.Local + "/>"
	if name := attribute(element, "name"); name != "" {
		p.open.element = fmt.Sprintf("<%s name=%q/>", element.Name.Local, name)
	}
}

func attribute(element xml.StartElement, name string) string {
	for _, a := range element.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

func (p *parser) characters(text []byte) {
	if p.field != "" {
		p.text.Write(text)
	} else if found := placeholder.Find(text); found != nil {
		p.refuse(p.here(""), unfilled, brief(string(found)))
	}
}

func (p *parser) end(name string) {
	switch {
	case name == p.field:
		p.endField(p.text.String())
		p.field = ""
	case name == "property" && p.open != nil && p.field == "":
		p.define(p.open)
		p.open = nil
	}
}

func (p *parser) endField(text string) {
	switch {
	case text == "":
	case p.field == "name":
		if p.open.Name != "" {
			p.note(noEffect, "one <property> has several names, and the last wins", p.open.Subject)
		}
		p.open.Subject = p.here(strings.TrimSpace(text))
		p.open.Place.Line -= strings.Count(strings.TrimLeft(text, " \t\n"), "\n")
	case p.field == "value":
		// XML copied from a web page often has no-break spaces. No valid value contains one.
		p.open.value = strings.ReplaceAll(text, "\u00a0", " ")
	default:
		p.open.final = text == "true"
	}
}
