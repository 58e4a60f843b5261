package cli

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/toolpost/toolpost/internal/fault"
)

// refusedLine explains a command line that cobra refused.
func refusedLine(cmd *cobra.Command, err error) *fault.Error {
	message, hint := strings.TrimSpace(err.Error()), "see `"+cmd.CommandPath()+" --help`"
	if number, ok := errors.AsType[*strconv.NumError](err); ok {
		message = strings.TrimSuffix(message, ": "+number.Error())
	}
	if _, unknown := errors.AsType[*pflag.NotExistError](err); unknown {
		switch cmd.Name() {
		case "add":
			hint = "put -- before the server's command, or " + hint
		case "call", "prompt":
			hint = "write an argument as KEY=VALUE, or " + hint
		case "set", "search", "ask":
			hint = "put -- before a word that starts with a dash, or " + hint
		}
	}
	return fault.New(fault.Usage, "%s", message).WithHint("%s", hint)
}

// wantsJSON finds --json in a command line that was not parsed.
func wantsJSON(args []string) (wanted bool) {
	for _, arg := range args {
		switch name, value, hasValue := strings.Cut(arg, "="); {
		case arg == "--":
			return wanted
		case name == "--json":
			on, _ := strconv.ParseBool(value)
			wanted = on || !hasValue
		}
	}
	return wanted
}

// secondsFlag is a number of seconds, which may also be written with a unit.
type secondsFlag float64

func (s *secondsFlag) String() string { return strconv.FormatFloat(float64(*s), 'f', -1, 64) }
func (*secondsFlag) Type() string     { return "seconds" }

func (s *secondsFlag) Set(text string) error {
	seconds, err := strconv.ParseFloat(text, 64)
	if err != nil {
		length, err := time.ParseDuration(text)
		if err != nil {
			return errors.New("write seconds, such as 90, or a time such as 5m")
		}
		seconds = length.Seconds()
	}
	*s = secondsFlag(seconds)
	return nil
}

// checkShellName makes cobra's completion command refuse an unknown shell, where it would print its help for the shell to run.
func checkShellName(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	if cmd, _, err := root.Find([]string{"completion"}); err == nil {
		cmd.RunE = showHelp
	}
}

func showHelp(cmd *cobra.Command, _ []string) error { return cmd.Help() }
