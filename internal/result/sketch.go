package result

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/toolpost/toolpost/internal/rawjson"
)

const (
	maxSketchBytes = 800
	maxSketchDepth = 5
	maxSketchKeys  = 20
)

// Sketch describes the shape of a JSON object or array in a line, enough to
// write a jq filter for it: {"items": [120 × {"id": number}], "next": null}.
// An array is described by its first element. Other text gives "".
func Sketch(value rawjson.Value) string {
	if value = bytes.TrimSpace(value); len(value) == 0 || value[0] != '{' && value[0] != '[' || !rawjson.Valid(value) {
		return ""
	}
	var line string
	for depth := maxSketchDepth; depth > 0; depth-- {
		if line = sketch(value, depth); len(line) <= maxSketchBytes {
			return line
		}
	}
	return line[:characterStart(line, maxSketchBytes)] + "…"
}

func sketch(value rawjson.Value, depth int) string {
	switch value[0] {
	case '{':
		return sketchObject(value, depth)
	case '[':
		return sketchArray(value, depth)
	case '"':
		return "string"
	case 't', 'f':
		return "boolean"
	case 'n':
		return "null"
	}
	return "number"
}

func sketchObject(object rawjson.Value, depth int) string {
	if depth == 0 {
		return "{…}"
	}
	var members []string
	count := 0
	for name, member := range rawjson.Members(object) {
		if count++; count <= maxSketchKeys {
			members = append(members, fmt.Sprintf("%.60q: %s", name, sketch(member, depth-1)))
		}
	}
	if count > maxSketchKeys {
		members = append(members, fmt.Sprintf("… %d more", count-maxSketchKeys))
	}
	return "{" + strings.Join(members, ", ") + "}"
}

func sketchArray(array rawjson.Value, depth int) string {
	count, first := 0, "…"
	for element := range rawjson.Elements(array) {
		if count++; count == 1 && depth > 0 {
			first = sketch(element, depth-1)
		}
	}
	if count == 0 {
		return "[]"
	}
	return fmt.Sprintf("[%d × %s]", count, first)
}
