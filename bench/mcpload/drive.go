//go:build linux

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// driver is an MCP client that times a server with a fixture behind it.
type driver struct {
	transport
	lastID         atomic.Int64
	name, args     string // templates, see README.md
	timeout        time.Duration
	calls, workers int
	report         map[string]any
}

func runDrive(args []string) error {
	d := &driver{report: map[string]any{}}
	header := http.Header{}
	flags := flag.NewFlagSet("drive", flag.ExitOnError)
	url := flags.String("url", "", "Streamable HTTP endpoint; a command after -- is started first")
	phases := flags.String("phases", "raw,seq,load,blob", "any of raw,seq,load,blob,huge,crash; empty to stop after the tool list")
	want := flags.Int("want", 1, "repeat tools/list until it has this many tools")
	verbose := flags.Bool("v", false, "show the command's stderr")
	kill := flags.Bool("kill", false, "end the command with SIGKILL")
	flags.StringVar(&d.name, "name", "{tool}", "template of the tool name")
	flags.StringVar(&d.args, "args", "{args}", "template of the arguments")
	flags.IntVar(&d.calls, "n", 3000, "calls in the seq and load phases")
	flags.IntVar(&d.workers, "c", 32, "calls in flight in the load phase")
	flags.DurationVar(&d.timeout, "t", 30*time.Second, "limit for start-up and for each request")
	flags.Func("header", "HTTP header as 'Name: value'", func(s string) error {
		name, value, _ := strings.Cut(s, ":")
		header.Add(name, strings.TrimSpace(value))
		return nil
	})
	_ = flags.Parse(args)
	if *url == "" && flags.NArg() == 0 {
		return errors.New("give -url, a command after --, or both")
	}

	launched, pid := time.Now(), 0
	if flags.NArg() > 0 {
		cmd := exec.Command(flags.Arg(0), flags.Args()[1:]...)
		if *verbose {
			cmd.Stderr = os.Stderr
		}
		stdio, err := startStdio(cmd)
		if err != nil {
			return err
		}
		defer stop(cmd, stdio, *kill)
		d.transport, pid = stdio, cmd.Process.Pid
	}
	if *url != "" {
		d.transport = newHTTP(*url, header)
	}
	if err := d.start(launched, *want); err != nil {
		return err
	}
	d.report["idle_mib"], d.report["fixtures_running"] = treeUsage(pid)

	known := map[string]func() error{"raw": d.raw, "seq": d.seq, "load": d.load, "blob": d.blob, "huge": d.huge, "crash": d.crash}
	for phase := range strings.FieldsFuncSeq(*phases, func(r rune) bool { return r == ',' }) {
		if known[phase] == nil {
			return fmt.Errorf("unknown phase %q", phase)
		}
		if err := known[phase](); err != nil {
			d.report[phase+"_error"] = err.Error()
		}
	}
	d.report["final_mib"], _ = treeUsage(pid)
	return json.NewEncoder(os.Stdout).Encode(d.report)
}

func stop(cmd *exec.Cmd, stdio *stdioTransport, kill bool) {
	if !kill {
		stdio.in.Close()
		_ = cmd.Process.Signal(syscall.SIGTERM)
		select {
		case <-stdio.closed:
		case <-time.After(3 * time.Second):
		}
	}
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
}

func (d *driver) request(method, params string) (json.RawMessage, error) {
	ctx, cancel := context.WithTimeout(context.Background(), d.timeout)
	defer cancel()
	id := strconv.FormatInt(d.lastID.Add(1), 10)
	reply, err := d.send(ctx, id, fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"method":%q,"params":%s}`+"\n", id, method, params))
	if err == nil && reply.Error != nil {
		err = fmt.Errorf("%s: %.200s", method, reply.Error)
	}
	return reply.Result, err
}

// start completes the handshake and waits for a full tool list.
func (d *driver) start(launched time.Time, want int) error {
	until := func(try func() error) (err error) {
		for err = try(); err != nil && time.Since(launched) < d.timeout; err = try() {
			time.Sleep(5 * time.Millisecond)
		}
		return err
	}
	if err := until(d.initialize); err != nil {
		return err
	}
	d.report["initialize_ms"] = millis(time.Since(launched))
	return until(func() error {
		count, size, err := d.listTools()
		if err == nil && count < want {
			err = fmt.Errorf("tools/list has %d tools, want %d", count, want)
		}
		d.report["list_ms"], d.report["tools"], d.report["list_bytes"] = millis(time.Since(launched)), count, size
		return err
	})
}

func (d *driver) initialize() error {
	result, err := d.request("initialize", `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"mcpload","version":"1"}}`)
	if err != nil {
		return err
	}
	if t, ok := d.transport.(*httpTransport); ok {
		var agreed struct{ ProtocolVersion string }
		_ = json.Unmarshal(result, &agreed)
		t.header.Set("Mcp-Protocol-Version", agreed.ProtocolVersion)
	}
	_, err = d.send(context.Background(), "", []byte(`{"jsonrpc":"2.0","method":"notifications/initialized"}`+"\n"))
	return err
}

func (d *driver) listTools() (count, size int, err error) {
	for params := "{}"; ; {
		result, err := d.request("tools/list", params)
		if err != nil {
			return 0, 0, err
		}
		var page struct {
			Tools      []struct{}
			NextCursor string
		}
		if err := json.Unmarshal(result, &page); err != nil {
			return 0, 0, err
		}
		count, size = count+len(page.Tools), size+len(result)
		if page.NextCursor == "" {
			return count, size, nil
		}
		params = `{"cursor":` + string(encode(page.NextCursor)) + `}`
	}
}

func (d *driver) call(tool, args string) (json.RawMessage, error) {
	fill := strings.NewReplacer("{tool}", tool, "{args}", args, "{args_string}", string(encode(args)))
	return d.request("tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, fill.Replace(d.name), fill.Replace(d.args)))
}

// echo fails unless this very call's text comes back, so a cache or a mixed-up id cannot pass.
func (d *driver) echo() error {
	text := fmt.Sprintf("ping-%d-", d.lastID.Add(1))
	result, err := d.call("echo", `{"text":"`+text+`"}`)
	if err == nil && (!bytes.Contains(result, []byte(text)) || bytes.Contains(result, []byte(`"isError":true`))) {
		err = fmt.Errorf("echo of %s returned %.200s", text, result)
	}
	return err
}

func (d *driver) raw() error {
	result, err := d.call("raw", `{"n":9007199254740995}`)
	d.report["exact_arguments"] = bytes.Contains(result, []byte("9007199254740995"))
	d.report["exact_result"] = bytes.Contains(result, []byte(awkward)) && bytes.Contains(result, []byte(`"x-unknown":true`))
	return err
}

func (d *driver) seq() error {
	if _, err := timeEach(d.calls/10, d.echo); err != nil {
		return err
	}
	times, err := timeEach(d.calls, d.echo)
	if err == nil {
		d.report["p50_us"], d.report["p99_us"] = times[len(times)/2].Microseconds(), times[len(times)*99/100].Microseconds()
	}
	return err
}

func (d *driver) load() error {
	var wg sync.WaitGroup
	each, errs, began := max(1, d.calls/d.workers), make([]error, d.workers), time.Now()
	for i := range d.workers {
		wg.Go(func() { _, errs[i] = timeEach(each, d.echo) })
	}
	wg.Wait()
	if i := slices.IndexFunc(errs, func(err error) bool { return err != nil }); i >= 0 {
		return errs[i]
	}
	d.report["calls_per_s"] = int(float64(each*d.workers) / time.Since(began).Seconds())
	return nil
}

func (d *driver) blob() error { return d.timeBlob("blob_1mib_ms", 1<<20, 15) }
func (d *driver) huge() error { return d.timeBlob("blob_16mib_ms", 16<<20, 1) }

func (d *driver) timeBlob(key string, size, runs int) error {
	times, err := timeEach(runs, func() error {
		result, err := d.call("blob", fmt.Sprintf(`{"bytes":%d}`, size))
		if err == nil && len(result) < size {
			err = fmt.Errorf("got %d of %d bytes", len(result), size)
		}
		return err
	})
	if err == nil {
		d.report[key] = millis(times[len(times)/2])
	}
	return err
}

// crash kills the upstream mid-call and times the return of service.
func (d *driver) crash() error {
	if err := d.echo(); err != nil {
		return err
	}
	began := time.Now()
	_, _ = d.call("crash", "{}") // an error, a failed result or a timeout: the upstream never answers
	d.report["crash_answer_ms"], began = millis(time.Since(began)), time.Now()
	for failed := 0; ; failed++ {
		err := d.echo()
		if err == nil {
			d.report["crash_recovery_ms"], d.report["crash_failed_calls"] = millis(time.Since(began)), failed
		}
		if err == nil || time.Since(began) > d.timeout {
			return err
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// timeEach runs f n times and returns the durations, sorted.
func timeEach(n int, f func() error) ([]time.Duration, error) {
	times := make([]time.Duration, n)
	for i := range times {
		began := time.Now()
		if err := f(); err != nil {
			return nil, err
		}
		times[i] = time.Since(began)
	}
	slices.Sort(times)
	return times, nil
}

func millis(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }
