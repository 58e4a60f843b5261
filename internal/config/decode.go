package config

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/toolpost/toolpost/internal/jsonc"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// mostMistakes is how many are reported of one list.
const mostMistakes = 100

// decoder fills settings from a document. Unlike json.Unmarshal it carries on
// past a mistake, and gives each one its line, key and fix.
type decoder struct {
	origin   Origin
	server   string
	path     []string
	problems []Problem
}

func (d *decoder) fail(v *jsonc.Value, text, hint string) {
	origin := d.origin
	origin.Line = v.Line
	d.problems = append(d.problems, (&flaw{field: d.path, text: text, hint: hint}).problem(origin, d.server))
}

// members calls visit for each member of an object. A null one counts as absent.
func (d *decoder) members(object *jsonc.Value, visit func(*jsonc.Value)) {
	if object.Raw.Kind() != '{' {
		d.fail(object, "must be an object", `write it as {"name": value}`)
		return
	}
	lines := make(map[string]int, len(object.Items))
	for i := range object.Items {
		member := &object.Items[i]
		d.path = append(d.path, member.Name)
		if line, repeated := lines[member.Name]; repeated {
			d.fail(member, "written twice", fmt.Sprintf("merge it with the one on line %d", line))
		} else if !rawjson.IsNull(member.Raw) {
			visit(member)
		}
		lines[member.Name] = member.Line
		d.path = d.path[:len(d.path)-1]
	}
}

func (d *decoder) decode(v *jsonc.Value, into any) { d.value(v, reflect.ValueOf(into).Elem()) }

func (d *decoder) value(v *jsonc.Value, into reflect.Value) {
	switch target := into.Addr().Interface().(type) {
	case *InheritEnv:
		if v.Raw.Kind() == 't' || v.Raw.Kind() == 'f' {
			target.All = rawjson.IsTrue(v.Raw)
		} else {
			target.Globs = d.list(v)
		}
	case *ToolExposure:
		*target = ToolExposure{}
		d.members(v, func(m *jsonc.Value) { *target = append(*target, ToolRule{m.Name, Exposure(d.text(m, "exposure"))}) })
	case *[]Rule:
		*target = make([]Rule, 0, len(v.Items))
		for i, pattern := range d.list(v) {
			*target = append(*target, Rule{pattern, Origin{d.origin.Scope, d.origin.File, v.Items[i].Line}})
		}
	case *[]string:
		*target = d.list(v)
	case *map[string]string:
		*target = map[string]string{}
		d.members(v, func(m *jsonc.Value) { (*target)[m.Name] = d.scalar(m) })
	case *bool:
		if *target = rawjson.IsTrue(v.Raw); !*target && v.Raw.Kind() != 'f' {
			d.fail(v, "must be true or false", "write true or false, without quotes")
		}
	case *int:
		*target = d.number(v)
	default:
		d.byKind(v, into)
	}
}

func (d *decoder) byKind(v *jsonc.Value, into reflect.Value) {
	switch into.Kind() {
	case reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		d.value(v, into.Elem())
	case reflect.Struct:
		d.members(v, func(member *jsonc.Value) {
			if field := fieldOf(into, member.Name); field.IsValid() {
				d.value(member, field)
			} else {
				d.fail(member, "unknown key", unknownKeyHint(member.Name, keysOf(into.Type())))
			}
		})
	default:
		into.SetString(d.text(v, v.Name))
	}
}

func (d *decoder) text(v *jsonc.Value, key string) string {
	text, words := rawjson.Text(v.Raw), Keywords(key)
	if words == nil {
		if v.Raw.Kind() != '"' {
			d.fail(v, "must be a string", "write one value in double quotes")
		}
		return text
	}
	word, ok := keyword(text, words)
	if !ok {
		d.fail(v, fmt.Sprintf("%.40s is not a value that it takes", v.Raw), "use one of "+strings.Join(words, ", "))
		return ""
	}
	return word
}

// scalar also takes a port or a switch written without quotes.
func (d *decoder) scalar(v *jsonc.Value) string {
	if kind := v.Raw.Kind(); kind == '0' || kind == 't' || kind == 'f' {
		return string(v.Raw)
	}
	return d.text(v, "")
}

func (d *decoder) list(v *jsonc.Value) []string {
	if v.Raw.Kind() != '[' {
		d.fail(v, "must be a list", `write it as ["first", "second"]`)
		return nil
	}
	list, known := make([]string, len(v.Items)), len(d.problems)
	for i := range v.Items {
		if len(d.problems) >= known+mostMistakes {
			return list[:i]
		}
		if v.Name == "args" {
			list[i] = d.scalar(&v.Items[i])
		} else {
			list[i] = strings.TrimSpace(d.text(&v.Items[i], "")) // a stray space would disarm a glob
		}
	}
	return list
}

func (d *decoder) number(v *jsonc.Value) int {
	least := 1.0
	if slices.Contains([]string{"maxResultBytes", "directBudgetTokens"}, v.Name) {
		least = 0
	}
	n, err := strconv.ParseFloat(string(v.Raw), 64)
	if err != nil || n != math.Trunc(n) || n < least || n > math.MaxInt32 {
		d.fail(v, fmt.Sprintf("must be a whole number from %v to %d", least, math.MaxInt32),
			"write it without quotes or a unit, or leave it out for the default")
		return 0
	}
	return int(n)
}
