//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

const launchServers, launchTools = 20, 1000

// figures are one round's numbers, by the names that mcpload gives them.
type figures map[string]float64

// group is figures that one set-up gives.
type group struct {
	name    string
	fits    func(subject) bool
	measure func(*lab, subject) (figures, error)
}

var groups = []group{
	{"stdio", func(s subject) bool { return !s.overHTTP && s.launch != nil }, measureCalls},
	{"http", func(s subject) bool { return s.overHTTP && !s.slow }, measureCalls},
	{"launch", func(s subject) bool { return s.merges }, measureLaunch},
	{"shell", func(s subject) bool { return s.shell != nil }, measureShell},
}

func (l *lab) fixtures(count int, args ...string) map[string]server {
	fixture := server{Command: l.programs[direct], Args: append([]string{"fixture"}, args...)}
	servers := map[string]server{"fx": fixture}
	for i := 1; i < count; i++ {
		servers["fx"+strconv.Itoa(i)] = fixture
	}
	return servers
}

func (l *lab) drive(r *room, s subject, flags ...string) (figures, error) {
	launch, err := s.launch(r)
	if err != nil {
		return nil, err
	}
	text, err := output(r.command(slices.Concat([]string{l.programs[direct], "drive", "-t", "20s", "-name", s.tool}, flags, launch)...))
	var report map[string]json.RawMessage
	if err == nil {
		err = json.Unmarshal(text, &report)
	}
	measured := figures{}
	for name, value := range report {
		if number, notNumber := strconv.ParseFloat(string(value), 64); notNumber == nil {
			measured[name] = number
		} else if strings.HasSuffix(name, "_error") {
			err = errors.Join(err, fmt.Errorf("%s: %s", name, value))
		}
	}
	return measured, err
}

// measureCalls takes the largest result and the crash in runs of their own, since a peer may survive neither.
func measureCalls(l *lab, s subject) (figures, error) {
	r, err := l.room(s.name, l.fixtures(1))
	if err != nil {
		return nil, err
	}
	defer r.close()
	measured, err := l.drive(r, s, "-want", "8", "-phases", "seq,load,blob")
	if measured == nil {
		return nil, err
	}
	extras := map[string]string{"huge": "blob_16mib_ms"}
	if s.name == product {
		extras["crash"] = "crash_failed_calls"
	}
	for phase, figure := range extras {
		more, moreErr := l.drive(r, s, "-want", "8", "-n", "10", "-phases", "seq,"+phase)
		if value, ok := more[figure]; ok {
			measured[figure] = value
		}
		err = errors.Join(err, moreErr)
	}
	return measured, err
}

func measureLaunch(l *lab, s subject) (figures, error) {
	r, err := l.room(s.name, l.fixtures(launchServers, "-tools", strconv.Itoa(launchTools/launchServers)))
	if err != nil {
		return nil, err
	}
	defer r.close()
	measured := figures{}
	for _, launch := range []string{"first", "later"} {
		report, err := l.drive(r, s, "-want", strconv.Itoa(launchTools), "-phases", "")
		if err != nil {
			return measured, err
		}
		measured[launch+"_ms"], measured[launch+"_servers"] = report["list_ms"], report["fixtures_running"]
	}
	return measured, nil
}

// measureShell times whole processes for about a second, after one that warms up.
func measureShell(l *lab, s subject) (figures, error) {
	r, err := l.room(s.name, l.fixtures(1))
	if err != nil {
		return nil, err
	}
	defer r.close()
	call, err := s.shell(r)
	var times []float64
	for total := 0.0; err == nil && (total < 1000 || len(times) < 4); {
		began := time.Now()
		err = r.command(call...).Run()
		times = append(times, float64(time.Since(began).Microseconds())/1000)
		total += times[len(times)-1]
	}
	if err != nil {
		return nil, err
	}
	return figures{"call_ms": median(times[1:])}, nil
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
