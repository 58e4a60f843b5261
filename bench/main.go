//go:build linux

// Command bench measures toolpost, a direct connection and other gateways in one
// run, in turns, and prints the table of ratios. Run it in the repository's root:
//
//	go run ./bench -npm mcporter,mcp-proxy -peer tbxark=PATH -peer 1mcp=PATH/build/index.js
//
// The benchmarks of this package (go test -bench . ./bench) time each interface at larger sizes.
package main

import (
	"errors"
	"flag"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

func main() {
	rounds := flag.Int("rounds", 7, "how often each figure is measured; the median counts")
	npm := flag.String("npm", "", "peers to install from npm, with commas between: mcporter, mcp-proxy")
	only := flag.String("only", "", "measure only these groups, with commas between: stdio, http, launch, shell")
	programs := map[string]string{}
	flag.Func("peer", "`NAME=PATH` of a peer that is built already: 1mcp, tbxark, mcpproxy-go, mcptools; or of toolpost itself", func(value string) (err error) {
		name, path, _ := strings.Cut(value, "=")
		programs[name], err = filepath.Abs(path)
		return err
	})
	flag.Parse()
	if err := run(*rounds, commaList(*npm), commaList(*only), programs); err != nil {
		log.Fatal(err)
	}
}

func commaList(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' })
}

func run(rounds int, npm, only []string, programs map[string]string) error {
	dir, err := os.MkdirTemp("", "bench")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	l := &lab{dir: dir, programs: programs}
	if err := errors.Join(l.build(), l.install(npm)); err != nil {
		return err
	}
	results := results{}
	for round := range rounds {
		log.Printf("round %d of %d", round+1, rounds)
		for _, g := range groups {
			for _, s := range subjects {
				if l.programs[s.name] == "" || !g.fits(s) || len(only) > 0 && !slices.Contains(only, g.name) {
					continue
				}
				figures, err := g.measure(l, s)
				if err != nil {
					log.Printf("%s, %s: %v", g.name, s.name, err)
				}
				results.add(g.name, s.name, figures)
			}
		}
	}
	results.print(os.Stdout)
	return nil
}
