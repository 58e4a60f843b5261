//go:build linux

package main

import (
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
)

// row is one line of the table.
type row struct {
	label, group, figure, unit string
	// target bounds the ratio to a direct connection; 0 is none.
	target float64
	// moreIsBetter turns both the target and the comparison with peers around.
	moreIsBetter bool
}

var rows = []row{
	{"stdio: small call, median", "stdio", "p50_us", "µs", 3.0, false},
	{"stdio: small call, p99", "stdio", "p99_us", "µs", 5.0, false},
	{"stdio: calls/s, 32 in flight", "stdio", "calls_per_s", "", 0.42, true},
	{"stdio: 1 MiB result", "stdio", "blob_1mib_ms", "ms", 2.1, false},
	{"stdio: 16 MiB result", "stdio", "blob_16mib_ms", "ms", 3.0, false},
	{"HTTP: small call, median", "http", "p50_us", "µs", 1.7, false},
	{"HTTP: calls/s, 32 in flight", "http", "calls_per_s", "", 0.66, true},
	{"HTTP: 1 MiB result", "http", "blob_1mib_ms", "ms", 2.4, false},
	{"HTTP: 16 MiB result", "http", "blob_16mib_ms", "ms", 3.5, false},
	{"Launch to 1,000 tools on 20 servers, first ever", "launch", "first_ms", "ms", 8.0, false},
	{"The same, later launches", "launch", "later_ms", "ms", 2.5, false},
	{"Servers running after a later launch", "launch", "later_servers", "", 0, false},
	{"Warm shell call, whole process", "shell", "call_ms", "ms", 1.7, false},
	{"Memory of a stdio gateway, idle", "stdio", "idle_mib", "MiB", 0, false},
	{"The same, after load", "stdio", "final_mib", "MiB", 0, false},
	{"Calls that fail after a server's crash", "stdio", "crash_failed_calls", "", 0, false},
}

type series struct{ group, figure, subject string }

// results holds each round's value of each figure.
type results map[series][]float64

func (r results) add(group, subject string, measured figures) {
	for figure, value := range measured {
		key := series{group, figure, subject}
		r[key] = append(r[key], value)
	}
}

func (r results) print(to io.Writer) {
	fmt.Fprintln(to, "| Figure | Direct | toolpost | Ratio to direct | Target | The floor's ratio | Best peer | toolpost's lead |\n|---|--:|--:|--:|--:|--:|--:|--:|")
	for _, row := range rows {
		if own := r[series{row.group, row.figure, product}]; own != nil {
			fmt.Fprintf(to, "| %s |\n", strings.Join(r.cells(row, median(own)), " | "))
		}
	}
}

func (r results) cells(row row, own float64) []string {
	var baseline, ratio, target, least, peer, lead string
	if values := r[series{row.group, row.figure, direct}]; values != nil && row.target > 0 {
		times := own / median(values)
		baseline, ratio, target = row.show(median(values)), fmt.Sprintf("%.2f", times), fmt.Sprint("≤ ", row.target)
		if row.moreIsBetter {
			target = fmt.Sprint("≥ ", row.target)
		}
		if times != row.target && times > row.target != row.moreIsBetter {
			target += ", missed"
		}
		if relayed := r[series{row.group, row.figure, floor}]; relayed != nil {
			least = fmt.Sprintf("%.2f", median(relayed)/median(values))
		}
	}
	if name, best := r.bestPeer(row); name != "" {
		peer = row.show(best) + ", " + name
		if row.moreIsBetter {
			lead = fmt.Sprintf("%.1f×", own/best)
		} else if own > 0 {
			lead = fmt.Sprintf("%.1f×", best/own)
		}
	}
	return []string{row.label, baseline, row.show(own), ratio, target, least, peer, lead}
}

func (r results) bestPeer(row row) (name string, best float64) {
	for _, s := range subjects {
		values := r[series{row.group, row.figure, s.name}]
		if values != nil && s.name != direct && s.name != floor && s.name != product && (name == "" || median(values) > best == row.moreIsBetter) {
			name, best = s.name, median(values)
		}
	}
	return name, best
}

func (row row) show(value float64) string {
	decimals := 0
	if value < 20 && value != math.Trunc(value) {
		decimals = 1
	}
	return strings.TrimSpace(strconv.FormatFloat(value, 'f', decimals, 64) + " " + row.unit)
}
