package search

import (
	"strings"

	"github.com/toolpost/toolpost/internal/rawjson"
)

const (
	nameField = iota
	serverField
	descriptionField
	parameterField
	serverDescriptionField
	schemaField
	fieldCount
)

var fieldWeights = [fieldCount]float32{
	nameField:              3,
	serverField:            2,
	descriptionField:       1,
	parameterField:         0.5,
	serverDescriptionField: 0.5,
	schemaField:            0.25,
}

// Both bounds keep indexing linear: a server's description is indexed again
// for each of its tools, and a schema is scanned again at each level.
const (
	longestServerDescription = 1000 // characters
	deepestSchema            = 4
)

func fieldTexts(doc *Doc) [fieldCount]string {
	var schema schemaText
	schema.read(doc.InputSchema, 0)
	return [fieldCount]string{
		nameField:              doc.Name,
		serverField:            doc.Server,
		descriptionField:       doc.Title + " " + doc.Description,
		parameterField:         schema.parameters.String(),
		serverDescriptionField: firstRunes(doc.ServerDescription, longestServerDescription),
		schemaField:            schema.rest.String(),
	}
}

// schemaText collects the words that a schema's author chose.
type schemaText struct {
	parameters strings.Builder // the names of the top-level properties
	rest       strings.Builder // descriptions, allowed values and nested names
}

func (s *schemaText) read(schema rawjson.Value, depth int) {
	if depth > deepestSchema {
		return
	}
	for keyword, value := range rawjson.Members(schema) {
		switch string(keyword) {
		case "description":
			writeWords(&s.rest, rawjson.Text(value))
		case "enum":
			for allowed := range rawjson.Elements(value) {
				writeWords(&s.rest, rawjson.Text(allowed))
			}
		case "properties":
			names := &s.rest
			if depth == 0 {
				names = &s.parameters
			}
			s.readNamed(value, names, depth+1)
		case "$defs", "definitions":
			s.readNamed(value, &s.rest, depth+1)
		case "items":
			s.read(value, depth+1)
		case "anyOf", "oneOf", "allOf":
			for branch := range rawjson.Elements(value) {
				s.read(branch, depth+1)
			}
		}
	}
}

func (s *schemaText) readNamed(schemas rawjson.Value, names *strings.Builder, depth int) {
	for name, schema := range rawjson.Members(schemas) {
		writeWords(names, string(name))
		s.read(schema, depth)
	}
}

func writeWords(to *strings.Builder, text string) {
	to.WriteString(text)
	to.WriteByte(' ')
}
