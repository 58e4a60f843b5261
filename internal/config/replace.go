package config

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// Written returns an entry as it is typed, without defaults or other scopes.
func Written(src Source, name string, scope Scope) (Entry, Origin, error) {
	entry, err := findEntry(src, name, scope, nil)
	if err != nil {
		return Entry{}, Origin{}, err
	}
	return entry.Entry, entry.origin, nil
}

// Replace saves a form: shown is the entry as [Written] and [Entry.Withheld] gave it, and
// edited is what a person made of that. Only what differs between the two is written, so
// comments, unknown keys, withheld values and what has been changed in the file since all stay.
func Replace(ctx context.Context, src Source, name string, scope Scope, shown, edited Entry) (Edit, error) {
	scope, err := Target(src, name, scope)
	if err != nil {
		return Edit{}, err
	}
	return commit(ctx, src, scope, change{src: src, scope: scope, names: []string{name}, apply: func(d *draft) error {
		current := d.entry(name)
		if current == nil {
			return d.noEntry(name, scope)
		}
		wanted, err := reconcile(shown, edited, current.Withheld())
		if err == nil {
			wanted, err = wanted.restore(current.Entry)
		}
		if err != nil {
			return err
		}
		return d.update(rawjson.Encode(current.Entry), rawjson.Encode(wanted), name)
	}})
}

// reconcile makes the changes that lead from shown to edited in current.
func reconcile(shown, edited, current Entry) (wanted Entry, err error) {
	if current.URL != shown.URL && current.URL != edited.URL {
		return wanted, changedMeanwhile("url") // a credential in the form was meant for another host
	}
	merged, err := mergeChanges(rawjson.Encode(shown), rawjson.Encode(edited), rawjson.Encode(current))
	if err == nil {
		err = rawjson.Decode(merged, &wanted)
	}
	return wanted, err
}

// mergeChanges is a three-way merge. A nil value is an absent one.
func mergeChanges(shown, edited, current rawjson.Value, path ...string) (rawjson.Value, error) {
	switch {
	case bytes.Equal(edited, shown), bytes.Equal(edited, current):
		return current, nil
	case bytes.Equal(current, shown):
		return edited, nil
	case !changesByMember(edited, path) && !changesByMember(current, path):
		return nil, changedMeanwhile(path...)
	}
	var keys []string
	for _, object := range []rawjson.Value{current, edited} {
		for key := range rawjson.Members(object) {
			keys = append(keys, string(key))
		}
	}
	slices.Sort(keys)
	var merged rawjson.Object
	for _, key := range slices.Compact(keys) {
		value, err := mergeChanges(rawjson.Get(shown, key), rawjson.Get(edited, key), rawjson.Get(current, key), append(path, key)...)
		if err != nil {
			return nil, err
		}
		merged.Add(key, value)
	}
	return merged.Value(), nil
}

// changesByMember is false for toolExposure, whose order counts.
func changesByMember(value rawjson.Value, path []string) bool {
	return value.Kind() == '{' && !slices.Equal(path, []string{"toolExposure"})
}

func changedMeanwhile(path ...string) error {
	return fault.New(fault.Failed, "nothing was saved: %s has been changed in the file since this form was opened", strings.Join(path, ".")).
		WithHint("open the form again, to start from the present entry")
}
