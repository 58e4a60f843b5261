package install

import (
	"flag"
	"testing"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // so that a run repeats; -rapid.seed=0 draws a new one
	m.Run()
}
