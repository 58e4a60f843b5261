package inert

import "testing"

func TestText(t *testing.T) {
	for text, want := range map[string]string{
		"é\t世\r\nb": "é\t世\nb", "\x1b[2J\rok\x07": "␛[2J␍ok␇", "\u009b\x9b\x7f": "���", "a\u202eb\u2066": "a�b�",
	} {
		if got := Text(text); got != want {
			t.Errorf("Text(%q) = %q; want %q", text, got, want)
		}
	}
}

func TestClip(t *testing.T) {
	for width, want := range []string{"", "…", "é…", "é …", "é ␛b", "é ␛b"} {
		if got := Clip(" é \n\x1bb\n", width); got != want {
			t.Errorf("width %d: got %q; want %q", width, got, want)
		}
	}
}
