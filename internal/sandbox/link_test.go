package sandbox

import (
	"bytes"
	"testing"
)

func FuzzAMessageArrivesWholeOrNotAtAll(f *testing.F) {
	f.Add(byte(0x83), uint16(7), "name", []byte("body"), uint(15))
	f.Fuzz(func(t *testing.T, kind byte, id uint16, name string, body []byte, keep uint) {
		var wire bytes.Buffer
		if err := newLink(nil, &wire).Send(Message{kind, int(id), name, body}); err != nil {
			t.Fatal(err)
		}
		if m, err := newLink(bytes.NewReader(wire.Bytes()[:keep%uint(wire.Len())]), nil).Receive(); err == nil {
			t.Fatalf("a part was read as %+v", m)
		}
		if m, err := newLink(&wire, nil).Receive(); err != nil || m.Kind != kind || m.ID != int(id) || m.Name != name || !bytes.Equal(m.Body, body) {
			t.Fatalf("got %+v, %v", m, err)
		}
	})
}
