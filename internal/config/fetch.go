package config

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/toolpost/toolpost/internal/fault"
)

const (
	maxValueBytes  = 1 << 20
	commandTimeout = 10 * time.Second
)

// fetching returns an expander that reads secrets, files and commands, each once.
func (c *Config) fetching(ctx context.Context, secrets Secrets) *expander {
	x := c.expander()
	known := map[[2]string]string{}
	x.fetch = func(kind, argument string) (value string, f *flaw) {
		if value, ok := known[[2]string{kind, argument}]; ok {
			return value, nil
		}
		switch kind {
		case kindSecret:
			value, f = readSecret(secrets, argument)
		case kindFile:
			value, f = readValueFile(argument)
		default:
			value, f = x.run(ctx, argument, commandTimeout)
		}
		known[[2]string{kind, argument}] = value
		return value, f
	}
	return x
}

func readSecret(secrets Secrets, name string) (string, *flaw) {
	f := &flaw{text: "${secret:" + name + "}: ", hint: "store it with: toolpost secret set " + name}
	if secrets == nil {
		f.text += "there is no secret store"
		return "", f
	}
	value, err := secrets(name)
	if err != nil {
		f.text, f.hint = f.text+err.Error(), cmp.Or(fault.From(err).Hint, f.hint)
		return "", f
	}
	return value, nil
}

func readValueFile(path string) (string, *flaw) {
	data, err := readRegular(path, maxValueBytes)
	if err != nil {
		return "", &flaw{text: fmt.Sprintf("${file:%s}: %v", path, err), hint: "name a readable file of at most 1 MiB"}
	}
	return strings.TrimSpace(strings.TrimPrefix(string(data), "\ufeff")), nil
}

// run returns a shell command's output. A failure shows neither the command nor
// what it printed, since both may hold the credential that it was to fetch.
func (x *expander) run(ctx context.Context, command string, timeout time.Duration) (string, *flaw) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	out := cappedOutput{stop: cancel}
	cmd := shellCommand(ctx, command, x.env.List())
	cmd.Dir, cmd.Stdout = x.base(), &out
	cmd.WaitDelay = 250 * time.Millisecond // an agent that it starts may hold the pipe open
	err := cmd.Run()
	f := &flaw{hint: "run the command in a shell to see why; it cannot ask for input"}
	switch {
	case len(out.data) > maxValueBytes:
		f.text, f.code = "${cmd:…} printed more than the limit of 1 MiB", fault.Limit
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return strings.TrimSpace(string(out.data)), nil
	case ctx.Err() != nil:
		f.text = fmt.Sprintf("${cmd:…} ran past the limit of %v", timeout)
	default:
		f.text = "${cmd:…} failed: " + err.Error()
	}
	return "", f
}

// cappedOutput stops a command that prints too much.
type cappedOutput struct {
	data []byte
	stop func()
}

func (c *cappedOutput) Write(p []byte) (int, error) {
	if c.data = append(c.data, p...); len(c.data) > maxValueBytes {
		c.stop()
		return 0, errTooLarge
	}
	return len(p), nil
}
