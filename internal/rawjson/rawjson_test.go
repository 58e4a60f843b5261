package rawjson

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

type failer interface{ Fatalf(string, ...any) }

// rebuild decodes a value with this package's readers alone.
func rebuild(v Value) (value any, depth int) {
	child := func(v Value) any {
		value, inner := rebuild(v)
		depth = max(depth, inner)
		return value
	}
	switch v.Kind() {
	case '{':
		object := map[string]any{}
		for name, member := range Members(v) {
			object[string(name)] = child(member)
		}
		return object, depth + 1
	case '[':
		array := []any{}
		for element := range Elements(v) {
			array = append(array, child(element))
		}
		return array, depth + 1
	case '"':
		return Text(v), 0
	case '0':
		return json.Number(v), 0
	}
	if IsNull(v) {
		return nil, 0
	}
	return IsTrue(v), 0
}

func standard(t failer, data []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		t.Fatalf("%q: %v", data, err)
	}
	return value
}

func agreesWithTheStandardLibrary(t failer, data []byte) {
	got, depth := rebuild(bytes.TrimSpace(data)) // even what is not valid must not panic
	if Valid(data) != json.Valid(data) {
		t.Fatalf("Valid(%q) = %v", data, Valid(data))
	}
	if !Valid(data) {
		return
	}
	want := standard(t, data)
	if !reflect.DeepEqual(got, want) || Depth(data) != depth {
		t.Fatalf("%q: got %#v, %d deep; want %#v, %d deep", data, got, Depth(data), want, depth)
	}
	if line := OneLine(data); bytes.ContainsAny(line, "\r\n") || !reflect.DeepEqual(standard(t, line), want) {
		t.Fatalf("OneLine(%q) = %q", data, line)
	}
	object, ok := want.(map[string]any)
	if !ok {
		return
	}
	if got, _ := rebuild(Get(data, "a")); !reflect.DeepEqual(got, object["a"]) {
		t.Fatalf("Get(%q) = %#v", data, got)
	}
	object["a"] = json.Number("7")
	if set := Set(data, "a", Int(7)); !reflect.DeepEqual(standard(t, set), want) {
		t.Fatalf("setting in %q gave %q", data, set)
	}
	delete(object, "a")
	if removed := Set(data, "a", nil); !reflect.DeepEqual(standard(t, removed), want) {
		t.Fatalf("removing from %q gave %q", data, removed)
	}
}

func drawJSON(t *rapid.T, depth int) string {
	pick := func(from ...string) string { return rapid.SampledFrom(from).Draw(t, "token") }
	gap := func() string { return pick("", " ", "\r\n\t") }
	text := func() string { return pick(`"a"`, `"\u0061"`, `""`, `"\\"`, `"\\\"},"`, `"é\n]"`, `"\ud800"`) }
	brackets := pick("{}", "[]", "")
	if depth == 0 || brackets == "" {
		return gap() + pick(text(), "true", "false", "null", "-0.10e+5", "12345678901234567890123") + gap()
	}
	items := make([]string, rapid.IntRange(0, 4).Draw(t, "items"))
	for i := range items {
		if items[i] = drawJSON(t, depth-1); brackets == "{}" {
			items[i] = gap() + text() + gap() + ":" + items[i]
		}
	}
	return gap() + brackets[:1] + strings.Join(items, ",") + gap() + brackets[1:] + gap()
}

func TestReadersAgreeWithTheStandardLibrary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		data := []byte(drawJSON(t, 3))
		agreesWithTheStandardLibrary(t, data)
		agreesWithTheStandardLibrary(t, data[:rapid.IntRange(0, len(data)).Draw(t, "cut")])
	})
}

func FuzzReaders(f *testing.F) {
	for _, seed := range []string{`{"a": [1, {"b": "\\\""}], "a": null}`, `[1e999,"\ud83d\ude00"]`, `{"a"`, `{"`, "{\"\xff\": \"\xfe\"}"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) { agreesWithTheStandardLibrary(t, data) })
}

func TestSetKeepsOrderAndDigits(t *testing.T) {
	got := Set(Value(`{"z":1.0,"a":1,"n":9007199254740993}`), "a", Array([]Value{String("<\n>"), Int(-1)}))
	if want := `{"z":1.0,"a":["<\n>",-1],"n":9007199254740993}`; string(got) != want {
		t.Errorf("got %s; want %s", got, want)
	}
}

func TestAValueSurvivesALaterAdd(t *testing.T) {
	object := new(Object).Add("a", Int(1)).Add("absent", nil)
	first := object.Value()
	if second := object.Add("b", Int(2)).Value(); string(first) != `{"a":1}` || string(second) != `{"a":1,"b":2}` {
		t.Errorf("got %s and %s", first, second)
	}
}
