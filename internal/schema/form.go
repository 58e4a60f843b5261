package schema

import (
	"net/mail"
	"net/url"
	"time"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// CheckForm validates a person's answers to an elicitation. Unlike a tool's
// arguments, they must also have the formats that MCP allows in a form.
func CheckForm(schema, answers rawjson.Value) error {
	if err := Compile(schema).Validate(answers); err != nil {
		return err
	}
	for _, field := range Fields(schema) {
		if value := rawjson.Get(answers, field.Name); value.Kind() == '"' {
			if example, ok := hasFormat(rawjson.Text(value), field.Format); !ok {
				return fault.New(fault.InvalidArgs, "%q must be like %s", field.Name, example)
			}
		}
	}
	return nil
}

func hasFormat(text, format string) (example string, ok bool) {
	switch format {
	case "email":
		address, err := mail.ParseAddress(text)
		return "name@example.com", err == nil && address.Address == text
	case "uri":
		address, err := url.Parse(text)
		return "https://example.com/page", err == nil && address.IsAbs()
	case "date":
		_, err := time.Parse(time.DateOnly, text)
		return "2026-12-31", err == nil
	case "date-time":
		_, err := time.Parse(time.RFC3339, text)
		return "2026-12-31T09:30:00Z", err == nil
	default:
		return "", true
	}
}
