package cli

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/toolpost/toolpost/internal/inert"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/schema"
)

// fillForm asks for each field of an elicitation's schema, and sends nothing until the answers have been seen together.
func (a *App) fillForm(ctx context.Context, form rawjson.Value) (rawjson.Value, error) {
	fields := schema.Fields(form)
	question, words := "Accept?", []string{"yes", "no"}
	if len(fields) > 0 {
		if word, err := a.choose(ctx, "Fill in its form of "+Count(len(fields), "field")+"?", words...); word != "yes" {
			return protocol.Declined(), err
		}
		question, words = "Send these answers?", []string{"yes", "edit", "no"}
	}
	for answers := make([]rawjson.Value, len(fields)); ; {
		var content rawjson.Object
		var review strings.Builder
		for i, field := range fields {
			value, err := a.askField(ctx, form, field, answers[i])
			if err != nil {
				return nil, err
			}
			if answers[i] = value; value != nil {
				content.Add(field.Name, value)
				review.WriteString("  " + inert.Line(field.Name+": "+shownValue(field, value)) + "\n")
			}
		}
		switch word, err := a.choose(ctx, "\n"+review.String()+question, words...); word {
		case "edit":
		case "yes":
			return new(rawjson.Object).Add("action", rawjson.String("accept")).Add("content", content.Value()).Value(), nil
		default:
			return protocol.Declined(), err
		}
	}
}

// askField asks until it has a value that fits, or nil for a field that may be left out.
// The earlier answer, if any, stands in for the default.
func (a *App) askField(ctx context.Context, form rawjson.Value, field schema.Field, earlier rawjson.Value) (rawjson.Value, error) {
	notes, clearable := []string{expectation(field)}, false
	switch {
	case field.Required:
		notes = append(notes, "required")
	case !rawjson.IsNull(field.Default): // left out, it would get its default
	case earlier != nil:
		notes, clearable = append(notes, "- for none"), true
	default:
		notes = append(notes, "optional")
	}
	if earlier != nil {
		field.Default = earlier
	}
	a.Notef("\n%s", inert.Line(strings.TrimSuffix(cmp.Or(field.Title, field.Name)+": "+field.Description, ": ")))
	for i, title := range field.EnumTitles {
		a.Notef("  %d. %s", i+1, inert.Line(title))
	}
	prompt := field.Name + " (" + strings.Join(notes, "; ") + ")"
	if !rawjson.IsNull(field.Default) {
		prompt += " [" + shownValue(field, field.Default) + "]"
	}
	alone := rawjson.Set(form, "required", nil)
	for {
		line, err := a.Ask(ctx, inert.Line(prompt)+": ")
		value := typedValue(field, line)
		switch {
		case err != nil:
			return nil, err
		case value == nil && field.Required:
			a.Notef("  an answer is required")
		case value == nil || clearable && line == "-":
			return nil, nil
		default:
			if err = schema.CheckForm(alone, new(rawjson.Object).Add(field.Name, value).Value()); err == nil {
				return value, nil
			}
			a.Notef("  %v", err)
		}
	}
}

func isList(field schema.Field) bool { return strings.HasSuffix(field.Type, "[]") }

// expectation says what may be typed.
func expectation(field schema.Field) string {
	switch {
	case isList(field):
		return "one or more, with commas"
	case len(field.Enum) > 0:
		return "choose one"
	case field.Type == "boolean":
		return "y/n"
	case field.Format == "date":
		return "YYYY-MM-DD"
	}
	text := cmp.Or(field.Format, field.Type)
	if field.Minimum != nil {
		text += " from " + string(field.Minimum)
	}
	if field.Maximum != nil {
		text += " up to " + string(field.Maximum)
	}
	return text
}

// typedValue reads a line as a field's value, which is nil for none. What does not fit stays a string, for the check to report.
func typedValue(field schema.Field, line string) rawjson.Value {
	switch {
	case line == "" && !rawjson.IsNull(field.Default):
		return field.Default
	case line == "":
		return nil
	case !isList(field):
		return typedItem(field, line)
	}
	var items []rawjson.Value
	for word := range strings.SplitSeq(line, ",") {
		item := typedItem(field, strings.TrimSpace(word))
		if !slices.ContainsFunc(items, func(other rawjson.Value) bool { return slices.Equal(other, item) }) {
			items = append(items, item)
		}
	}
	return rawjson.Array(items)
}

func typedItem(field schema.Field, word string) rawjson.Value {
	// An option's own text wins over a place in the list, since options may be numbers.
	if i := slices.IndexFunc(field.EnumTitles, func(title string) bool { return strings.EqualFold(title, word) }); i >= 0 {
		return field.Enum[i]
	}
	if n, err := strconv.Atoi(word); err == nil && n >= 1 && n <= len(field.Enum) {
		return field.Enum[n-1]
	}
	switch lower := strings.ToLower(word); {
	case field.Type == "boolean" && slices.Contains([]string{"y", "yes", "n", "no"}, lower):
		return rawjson.Encode(lower[0] == 'y')
	case !strings.HasPrefix(field.Type, "string") && rawjson.Valid([]byte(word)):
		return rawjson.Value(word)
	default:
		return rawjson.String(word)
	}
}

func shownValue(field schema.Field, value rawjson.Value) string {
	switch i := slices.IndexFunc(field.Enum, func(option rawjson.Value) bool { return slices.Equal(option, value) }); {
	case i >= 0:
		return field.EnumTitles[i]
	case value.Kind() == '"':
		return rawjson.Text(value)
	case value.Kind() != '[':
		return string(value)
	}
	var items []string
	for item := range rawjson.Elements(value) {
		items = append(items, shownValue(field, item))
	}
	return strings.Join(items, ", ")
}
