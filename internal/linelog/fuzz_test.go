package linelog

import "testing"

func FuzzParsePosition(f *testing.F) {
	f.Add("12.345")
	f.Fuzz(func(t *testing.T, text string) {
		if place, err := ParsePosition(text); err == nil {
			if again, err := ParsePosition(place.String()); err != nil || again != place || place.Offset < 0 {
				t.Fatalf("%q was read as %v, and that as %v, %v", text, place, again, err)
			}
		}
	})
}
