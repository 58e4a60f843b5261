package catalog

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/home"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

func named(server string, names ...string) *Catalog {
	var offer Offer
	for _, name := range names {
		offer.Tools = append(offer.Tools, new(rawjson.Object).Add("name", rawjson.String(name)).Value())
	}
	return New(server, offer)
}

func offering(tools string) *Catalog {
	return New("s", Offer{Tools: slices.Collect(rawjson.Elements(rawjson.Value(tools)))})
}

// checkNames fails unless each tool has a valid name that leads back to it, whatever the order.
func checkNames(t rapid.TB, server string, names []string) *Catalog {
	t.Helper()
	valid := regexp.MustCompile(`^[A-Za-z0-9_-]{1,48}$`)
	backwards := slices.Clone(names)
	slices.Reverse(backwards)
	c, reversed := named(server, names...), named(server, backwards...)
	for _, name := range names {
		tool := c.Tools.Named(name)
		if !valid.MatchString(tool.Visible) || !strings.HasPrefix(tool.Visible, Prefix(server)) || c.Tools.Visible(tool.Visible) != tool {
			t.Fatalf("%q is shown as %q", name, tool.Visible)
		}
		if other := reversed.Tools.Named(name).Visible; other != tool.Visible {
			t.Fatalf("%q is %q in one order and %q in another", name, tool.Visible, other)
		}
	}
	return c
}

func TestLongNamesStayDistinctAndNeverChange(t *testing.T) {
	stem := strings.Repeat("x", 79)
	c := checkNames(t, "files", []string{stem + "a", stem + "b"})
	// Hosts remember permissions by this name, so it must be the same in every release.
	if got, want := c.Tools.All[0].Visible, "files__"+stem[:32]+"_0630b120"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAwkwardNamesAreUniqueAndPlainOnesStayPlain(t *testing.T) {
	c := checkNames(t, "s", []string{"a.b", "a_b", "a b", "a/b", "x__y", "検索", "削除", "c.d", "a.b"})
	for name, want := range map[string]string{"a_b": "s__a_b", "x__y": "s__x__y", "c.d": "s__c_d"} {
		if got := c.Tools.Named(name).Visible; got != want {
			t.Errorf("%q is shown as %q, want %q", name, got, want)
		}
	}
	if len(c.Tools.All) != 8 || len(c.Warnings) != 1 || !strings.Contains(c.Warnings[0], `"a.b" is listed twice`) {
		t.Errorf("got %d tools and the warnings %q", len(c.Tools.All), c.Warnings)
	}
}

func TestNamesNeverCollideWithinOrAcrossServers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		word := rapid.OneOf(rapid.StringMatching(`[a_.]{1,4}`), rapid.StringMatching(`a{18,22}[b_é]{0,40}`))
		owners := map[string]string{}
		for _, server := range rapid.SliceOfNDistinct(word, 1, 6, rapid.ID).Draw(t, "servers") {
			for _, tool := range checkNames(t, server, rapid.SliceOfN(word, 1, 12).Draw(t, "tools")).Tools.All {
				if other, taken := owners[tool.Visible]; taken {
					t.Fatalf("%q belongs to both %q and %q", tool.Visible, other, server)
				}
				owners[tool.Visible] = server
			}
		}
	})
}

func TestGapsInSchemasAreFilledAndOnlyUnusableEntriesSkipped(t *testing.T) {
	c := offering(`[{"name":"none"}, {"name":"null","inputSchema":null}, {"name":"bare","inputSchema":{}},
		{"description":"no name"}, 7, {"name":5},
		{"name":"loose","inputSchema":{"properties":{"list":{"type":"array"},"any":true}}}]`)
	if len(c.Tools.All) != 4 || len(c.Warnings) != 3 {
		t.Fatalf("got %d tools and the warnings %q", len(c.Tools.All), c.Warnings)
	}
	for _, tool := range c.Tools.All {
		input := rawjson.Get(tool.Definition(tool.Visible), "inputSchema")
		if rawjson.Text(rawjson.Get(input, "type")) != "object" || rawjson.Get(input, "properties").Kind() != '{' {
			t.Errorf("%s has the schema %s", tool.Name, input)
		}
		if err := tool.Schema().Validate(rawjson.Value(`{"list":[1,"a",{}],"any":null,"more":1}`)); err != nil {
			t.Errorf("%s was narrowed: %v", tool.Name, err)
		}
	}
}

func TestDefinitionChangesOnlyTheName(t *testing.T) {
	const rest = `,"x-new":1.0,"inputSchema":{"properties":{"b":{"maximum":12345678901234567890},"a":{}},"type":"object","anyOf":[{"required":["a"]},{"required":["b"]}]},"annotations":{"readOnlyHint":true}}`
	tool := offering(`[{"name":"t"` + rest + `]`).Tools.Named("t")
	if got := string(tool.Definition("s__t")); got != `{"name":"s__t"`+rest || !tool.ReadOnly {
		t.Errorf("got %s, read-only %v", got, tool.ReadOnly)
	}
}

func TestDiffNamesWhatCameWentAndChanged(t *testing.T) {
	before, after := offering(`[{"name":"a"},{"name":"b"},{"name":"c"}]`), offering(`[{"name":"d"},{"name":"c"},{"name":"b","title":"B"}]`)
	if got := Diff(before, after).String(); got != "added [d], removed [a], changed [b]" || !Diff(after, after).Empty() {
		t.Errorf("got %s", got)
	}
}

func TestStoreIsSharedAndFollowsChanges(t *testing.T) {
	dirs := home.Dirs{State: t.TempDir()}
	writer, reader := OpenStore(dirs), OpenStore(dirs)
	here, elsewhere := []string{"here", "anywhere"}, []string{"elsewhere", "anywhere"}
	writer.SaveFailure(here, fault.New(fault.Unavailable, "it is down"))
	if failure := reader.Failure(here); reader.Load("s", here) != nil || failure == nil || failure.Message != "it is down" {
		t.Fatalf("got the failure %v", failure)
	}
	for _, saved := range []*Catalog{named("s", "a", "b", "a"), named("s", "c", "d")} {
		writer.Save(here, saved)
		for _, keys := range [][]string{here, elsewhere} {
			got := reader.Load("s", keys)
			if got == nil || got.Digest != saved.Digest || !Diff(saved, got).Empty() || !slices.Equal(got.Warnings, saved.Warnings) {
				t.Fatalf("under %q: got %+v, want %+v", keys, got, saved)
			}
		}
	}
	if failure := reader.Failure(here); failure != nil {
		t.Errorf("the failure outlived a success: %v", failure)
	}
	if reader.Load("renamed", here).Tools.Visible("renamed__c") == nil {
		t.Error("a renamed server kept its old names")
	}
	writer.SaveItems(here, protocol.Resources, nil)
	_, resources := reader.Items(here, protocol.Resources)
	if _, templates := reader.Items(here, protocol.Templates); !resources || templates {
		t.Errorf("known resources %v and templates %v, want only the first", resources, templates)
	}
}

func TestStoreKeepsInMemoryOnlyWhatIsInUse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, used, unused := OpenStore(home.Dirs{State: t.TempDir()}), []string{"used"}, []string{"unused"}
		store.Save(slices.Concat(used, unused), named("s", "a"))
		kept, dropped := store.Load("s", used), store.Load("s", unused)
		for range 3 {
			if time.Sleep(rememberFor / 2); store.Load("s", used) != kept {
				t.Fatal("a catalogue in use was parsed again")
			}
		}
		if again := store.Load("s", unused); again == nil || again == dropped {
			t.Errorf("want the unused one to be read again, got %p after %p", again, dropped)
		}
	})
}

func TestDamagedOrNewerFileCountsAsAbsent(t *testing.T) {
	store := OpenStore(home.Dirs{State: t.TempDir()})
	store.Save([]string{"key"}, named("s", "a"))
	for _, content := range []string{"", `{"version":1,"tools":[{"na`, `{"version":2,"tools":[]}`} {
		if err := os.WriteFile(store.path("key", "offer"), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if store.Load("s", []string{"key"}) != nil {
			t.Errorf("%q was loaded", content)
		}
	}
}

func TestStoreStaysBounded(t *testing.T) {
	store := OpenStore(home.Dirs{State: t.TempDir()})
	store.Save([]string{"small"}, named("s", "a"))
	for n := range 3 {
		path := store.path(fmt.Sprint(n), "offer")
		if err := errors.Join(os.WriteFile(path, nil, 0o600), os.Truncate(path, maxBytes/2), os.Chtimes(path, time.Time{}, time.Unix(int64(n+1), 0))); err != nil {
			t.Fatal(err)
		}
	}
	store.prune()
	left, _ := filepath.Glob(filepath.Join(store.dir, "*"))
	if want := []string{store.path("2", "offer"), store.path("small", "offer")}; !slices.Equal(left, want) {
		t.Errorf("got %q, want %q", left, want)
	}
}

func FuzzStoredOffer(f *testing.F) {
	f.Add(named("s", "a", "b.c").encoded)
	f.Add([]byte(`{"tools":[null,{"name":"a","inputSchema":[]}],"prompts":[{"name":"p"}],"skipped":[1]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if !rawjson.Valid(data) {
			return
		}
		c := New("s", decodeOffer(data))
		if !rawjson.Valid(c.encoded) || New("s", decodeOffer(c.encoded)).Digest != c.Digest {
			t.Errorf("%s does not survive being stored", c.encoded)
		}
		for _, tool := range c.Tools.All {
			if definition := tool.Definition(tool.Visible); !rawjson.Valid(definition) {
				t.Errorf("the definition %s is not JSON", definition)
			}
		}
	})
}
