package environ

import (
	"runtime"
	"slices"
	"testing"
)

func TestParseAndList(t *testing.T) {
	env := Parse([]string{"B=old", "A=x=y", "B=new", "EMPTY=", "junk", `=C:=C:\`})
	if got, want := env.List(), []string{"A=x=y", "B=new", "EMPTY="}; !slices.Equal(got, want) {
		t.Errorf("List = %q; want %q", got, want)
	}
	if _, set := env.Lookup("EMPTY"); !set {
		t.Error("an empty variable counts as unset")
	}
	if _, found := env.Lookup("b"); found != (runtime.GOOS == "windows") {
		t.Errorf("found in another letter case: %v", found)
	}
}

func TestOnWindowsALaterNameWinsInAnyLetterCase(t *testing.T) {
	want := []string{"PATH=new", "Path=old"}
	if runtime.GOOS == "windows" {
		want = want[:1]
	}
	if got := Parse([]string{"Path=old", "PATH=new"}).List(); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestAnEmptyListIsNotNil(t *testing.T) {
	if Env(nil).List() == nil {
		t.Error("a child would inherit every variable")
	}
}
