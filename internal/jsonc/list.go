package jsonc

import (
	"slices"

	"github.com/toolpost/toolpost/internal/rawjson"
)

// SetListed adds a string to the end of the array at path, or takes it out, and
// leaves the rest as it is written. It creates the array if it has to.
func SetListed(doc []byte, path []string, text string, listed bool) ([]byte, error) {
	for {
		d, err := parse(doc)
		if err != nil {
			return nil, err
		}
		array, index := d.root.Get(path...), -1
		isArray := array != nil && array.Raw.Kind() == '['
		if isArray {
			index = slices.IndexFunc(array.Items, func(v Value) bool { return v.Raw.Kind() == '"' && rawjson.Text(v.Raw) == text })
		}
		switch {
		case listed == (index >= 0):
			return doc, nil
		case !listed:
			doc = d.apply(d.remove(array, index)) // it may be there twice
		case isArray && (len(array.Items) > 0 || !isBlank(d.text[array.start+1:array.end-1])):
			return d.apply(d.insert(array, d.layoutOf(array), []string{string(rawjson.String(text))})), nil
		default:
			return Set(doc, path, rawjson.Encode([]string{text}))
		}
	}
}
