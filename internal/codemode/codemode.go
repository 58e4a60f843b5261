// Package codemode runs JavaScript that calls tools.
//
// Start with [Runner.Run]. A script is the body of an async function. It runs
// in a fresh QuickJS machine in a child process, where all that it can reach is
// its [Host]. Whether a call is allowed is the host's to decide.
//
// runner.go and run.go are the parent's side; child.go, exact.go and prelude.js
// are the child's.
package codemode

import (
	"context"
	"time"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/sandbox"
)

// RunTool is the definition of the tool that runs a script. It is not marked
// read-only, because a script can call anything.
const RunTool = `{"name":"run_code","description":"` +
	`Run JavaScript that calls tools, to chain calls or filter big results. The code is the body of an async function; you get what it returns and logs.\n` +
	`await tools.server__tool(args) gives {content, structuredContent?, isError?}, and throws if the call is refused or fails. Promise.all runs calls together.\n` +
	`await searchTools(query, {server?, limit?}) finds tools; await describeTool(name) gives a TypeScript signature.\n` +
	`No files, network, timers or imports. Integers past 2^53 are BigInt.",` +
	`"inputSchema":{"type":"object","properties":{"code":{"type":"string"}},"required":["code"]}}`

// Host is what a script can reach. Its methods are called concurrently, and
// must return once ctx ends. An error becomes a rejection in the script.
type Host interface {
	// Begin is told of the calls one by one, in the script's order, and must not block. What it returns makes the call.
	Begin(ctx context.Context, name string, args rawjson.Value) func() (rawjson.Value, error)
	// Search gets "" and 0 for what the script left out.
	Search(ctx context.Context, query, server string, limit int) (rawjson.Value, error)
	Describe(ctx context.Context, name string) (string, error)
}

// Script is code, and the value of its global args ({} when nil).
type Script struct {
	Code string
	Args rawjson.Value
}

// Outcome is what a script did, even one that failed.
type Outcome struct {
	Value rawjson.Value // null when it returned nothing, and nil when it failed
	Logs  []string
	Calls []CallMade // in the order they were made
}

// CallMade is one tool call of a script.
type CallMade struct {
	Name    string     `json:"name"`
	Ran     fault.Ran  `json:"ran"`
	IsError bool       `json:"isError,omitzero"` // the tool ran and reported an error
	Code    fault.Code `json:"code,omitzero"`    // why the call gave no result
}

// The limits of one script.
const (
	maxCPU         = 30 * time.Second
	maxMemory      = 256 << 20
	maxCodeBytes   = 8 << 20
	maxValueBytes  = 64 << 20 // of its return value, and of one call's arguments
	maxLogBytes    = 1 << 20
	maxRequests    = 100_000
	maxListedName  = 200 // characters of a tool's name in the outcome, which the memory limit does not cover
	maxConcurrency = 32  // further calls wait their turn
)

const role sandbox.Role = "toolpost-script"

// The kinds of message. The child sends requests, logs and one ending.
const (
	kindRun      = iota // ID is the CPU limit in milliseconds, Name the code, Body the arguments
	kindResolved        // Body is the answer to request ID
	kindRejected        // Body is a fault.Error

	kindCall     // Name is the tool, Body its arguments
	kindSearch   // Name is the query, Body the options
	kindDescribe // Name is the tool
	kindLog      // Body is a line
	kindReturned // Body is the value
	kindThrew    // Body is a failure

	// flagAwaited marks a request without whose answer the script cannot go on.
	flagAwaited = 0x80
)

// failure is why a script did not return.
type failure struct {
	Message    string `json:"message"`
	Hint       string `json:"hint"`
	Line       int    `json:"line"` // 0 when not known
	ApprovalID string `json:"approvalId"`
}
