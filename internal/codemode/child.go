package codemode

import (
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"time"

	"modernc.org/quickjs"

	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/sandbox"
)

//go:embed prelude.js
var prelude string

func init() { sandbox.Serve(role, serveScripts) }

// serveScripts runs scripts until one fails or the parent leaves. Each gets a
// new machine, which is built before the script arrives.
func serveScripts(link *sandbox.Link) {
	var compiled []byte
	for {
		vm, err := quickjs.NewVM()
		if err == nil && compiled == nil {
			compiled, err = vm.Compile(prelude, quickjs.EvalGlobal)
		}
		m := &machine{vm: vm, link: link}
		if err != nil || m.prepare(compiled) != nil {
			return
		}
		request, err := link.Receive()
		if err != nil {
			return
		}
		lift := sandbox.LimitCPU(time.Duration(request.ID) * time.Millisecond)
		ending := m.run(request)
		if link.Send(ending) != nil || ending.Kind != kindReturned {
			return
		}
		lift()
		m.step.Free()
		_ = vm.Close() // it reports nothing
	}
}

// machine runs one script. The limits are kept here, out of the script's reach.
type machine struct {
	vm   *quickjs.VM
	link *sandbox.Link
	step quickjs.Value // the prelude's entry point

	outbox   []sandbox.Message // requests since the script last waited
	pending  int               // requests without an answer
	requests int
	logged   int
	ending   *sandbox.Message
}

func (m *machine) prepare(compiled []byte) error {
	m.vm.SetMemoryLimit(maxMemory)
	if err := errors.Join(m.vm.RegisterHostFunc("send", m.send), m.vm.RegisterHostFunc("markInexact", markInexactText)); err != nil {
		return err
	}
	setup, err := m.vm.EvalBytecodeValue(compiled)
	if err != nil {
		return err
	}
	defer setup.Free()
	m.step, err = setup.CallValue(quickjs.UndefinedValue, maxConcurrency, orderKey,
		kindRun, kindRejected, kindCall, kindSearch, kindDescribe, kindLog, kindReturned, kindThrew)
	return err
}

// run feeds the script its code and then its answers, and returns its ending.
func (m *machine) run(next sandbox.Message) sandbox.Message {
	for {
		err := m.deliver(next)
		switch {
		case m.ending != nil && (m.ending.Kind == kindThrew || m.pending == 0):
			return *m.ending
		case err != nil, m.pending == 0 && m.exhausted():
			return outOfMemory() // the prelude catches all else
		case m.pending == 0:
			return failedWith("it waits for a promise that nothing will settle", "await only tool calls, and promises made from them")
		case m.pending == 1 && len(m.outbox) == 1:
			m.outbox[0].Kind |= flagAwaited
		}
		if err = m.link.Send(m.outbox...); err == nil {
			next, err = m.link.Receive()
		}
		if err != nil {
			return failedWith(err.Error(), "")
		}
		clear(m.outbox)
		m.outbox = m.outbox[:0]
		m.pending--
	}
}

// deliver hands over one message and runs the script until it has to wait.
func (m *machine) deliver(message sandbox.Message) error {
	if len(message.Body) == 0 {
		message.Body = []byte("null")
	}
	body, inexact := markInexact(message.Body)
	if _, err := m.step.Call(quickjs.UndefinedValue, int(message.Kind), message.ID, message.Name, string(body), inexact); err != nil {
		return err
	}
	for {
		// The library gives up after a million jobs, and an honest script can have more.
		if jobs, err := m.vm.ExecutePendingJobs(); err == nil || jobs == 0 {
			return err
		}
	}
}

// exhausted reports whether memory is so short that a promise may have been dropped.
func (m *machine) exhausted() bool {
	probe, err := m.vm.EvalValue("new ArrayBuffer(1 << 20)", quickjs.EvalGlobal)
	if err == nil {
		probe.Free()
	}
	return err != nil
}

// send is the prelude's send(kind, id, name, body).
func (m *machine) send(args []any) (any, error) {
	kind, _ := args[0].(int)
	id, _ := args[1].(int)
	name, _ := args[2].(string)
	body, _ := args[3].(string)
	message := sandbox.Message{Kind: byte(kind), ID: id, Name: name}
	switch {
	case kind == kindLog:
		return nil, m.log(body)
	case len(name)+len(body) > maxValueBytes:
		return nil, fmt.Errorf("a value is larger than %d MiB", maxValueBytes>>20)
	}
	message.Body = []byte(body)
	switch {
	case kind == kindThrew && body == "":
		m.ending = new(outOfMemory())
	case kind == kindThrew && body == "null":
		m.ending = new(failedWith(fmt.Sprintf("it threw null, or ran out of memory: it may use %d MiB", maxMemory>>20), "throw an Error instead, or keep less data"))
	case kind == kindThrew, kind == kindReturned:
		m.ending = &message
	case m.requests == maxRequests:
		return nil, fmt.Errorf("a script may make at most %d calls", maxRequests)
	case m.pending == maxConcurrency:
		return nil, fmt.Errorf("a script may make at most %d calls at once", maxConcurrency)
	default:
		m.outbox = append(m.outbox, message)
		m.pending++
		m.requests++
	}
	return nil, nil
}

// log sends a line at once, so that it outlives a script that is killed.
func (m *machine) log(line string) error {
	const lineCost = 16 // so that empty lines count too
	room := maxLogBytes - m.logged
	if room < 0 {
		return nil
	}
	if m.logged += len(line) + lineCost; m.logged > maxLogBytes {
		line = fmt.Sprintf("%s\n[Output past %d MiB is dropped.]", strings.ToValidUTF8(line[:min(room, len(line))], ""), maxLogBytes>>20)
	}
	return m.link.Send(sandbox.Message{Kind: kindLog, Body: []byte(line)})
}

func outOfMemory() sandbox.Message {
	return failedWith(fmt.Sprintf("out of memory: it may use %d MiB", maxMemory>>20), "keep less data, or ask the tools for less")
}

func failedWith(message, hint string) sandbox.Message {
	return sandbox.Message{Kind: kindThrew, Body: rawjson.Encode(failure{Message: message, Hint: hint})}
}
