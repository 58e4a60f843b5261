// Command toolpost is the MCP layer of an agent: a CLI, a gateway, a dashboard and a chat on one engine.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/toolpost/toolpost/internal/cli"
	"github.com/toolpost/toolpost/internal/environ"
	"github.com/toolpost/toolpost/internal/extension"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	dir, _ := os.Getwd() // a folder that was deleted is no workspace
	env := cli.Env{Vars: environ.Current(), Dir: dir, In: os.Stdin, Out: os.Stdout, Err: os.Stderr}
	os.Exit(cli.Main(ctx, env, os.Args[1:], extension.All()...))
}
