package httpgate

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/toolpost/toolpost/internal/serverlog"
)

// entry is how another gateway's config names a path of this one.
func (r *rig) entry(path string) string {
	return fmt.Sprintf(`{"url":%q,"headers":{"Authorization":%q}}`, r.origin+path, r.named("gateway").header.Get("Authorization"))
}

func TestGatewaysAreNotEachOthersUpstream(t *testing.T) {
	for _, size := range []int{2, 3} {
		ring := make([]*rig, size)
		for i := range ring {
			ring[i] = newRig(t)
		}
		for i, r := range ring {
			r.configure(`"a":%s,"next":%s`, r.fake("--tools", "echo"), ring[(i+1)%size].entry(Path))
		}
		c := ring[0].named("ada")
		c.call("next__a__echo", `{"text":"one hop"}`).want(http.StatusOK, "one hop")
		ring[size-1].eventually("the last gateway to be refused", func() bool {
			lines, _, _ := serverlog.Tail(ring[size-1].dirs, "next", 100)
			return strings.Contains(fmt.Sprint(lines), "cannot be its own upstream")
		})
	}
}

func TestGatewaysMayUseEachOthersSingleServers(t *testing.T) {
	first, second := newRig(t), newRig(t)
	first.configure(`"a":%s,"next":%s`, first.fake("--tools", "echo"), second.entry(Path))
	second.configure(`"back":%s`, first.entry(Path+"/a"))
	first.named("ada").call("next__back__echo", `{"text":"there and back"}`).want(http.StatusOK, "there and back")
}
