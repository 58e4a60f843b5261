package cli

import (
	"math"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/control"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/shellword"
)

type addOptions struct {
	unsaved                     unsavedFlags
	scope                       scopeFlags
	settings                    config.Entry // what flags set as typed
	permission, exposure, share string
	auth, oauth, bearerEnv      string
	timeoutSeconds              float64
	disabled, force             bool
}

func newAddCmd(app *App) *cobra.Command {
	var opts addOptions
	cmd := &cobra.Command{
		Use:   "add NAME (--url URL | -- COMMAND ARG…)",
		Short: "Save a server",
		Long: `Save a server, without connecting to it. Values are saved as typed: put expressions
such as '${TOKEN}' in single quotes, so that toolpost expands them and not your shell.`,
		Example: `  toolpost add files -- npx -y @modelcontextprotocol/server-filesystem '${workspaceFolder}'
  toolpost add wiki --url https://mcp.example.com/wiki --header 'X-Team: ${TEAM}'
  toolpost add db --project -e 'DB_URL=${DB_URL}' --permission ask -- shop-db-mcp`,
		RunE: func(cmd *cobra.Command, args []string) error {
			name, entry, err := opts.entry(cmd, args)
			if err != nil {
				return err
			}
			edit, err := control.AddServer.Call(cmd.Context(), app.Local(), control.EntryEdit{Target: opts.scope.target(name), Entry: entry, Force: opts.force})
			if err != nil {
				return err
			}
			return app.printEdit(edit, "Added %s to %s. Try it with `toolpost test %s`.", name, placeOf(edit), shellword.Quote(name))
		},
	}
	opts.unsaved.register(cmd)
	opts.scope.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&opts.settings.Cwd, "cwd", "", "the command's `FOLDER`; a relative one starts at the workspace")
	flags.Var((*secondsFlag)(&opts.timeoutSeconds), "timeout", "`SECONDS` allowed for starting and for each call (60 and 300)")
	flags.StringVar(&opts.permission, "permission", "", "whether calls need a person: auto, allow, ask or deny")
	flags.StringSliceVar(&opts.settings.EnabledTools, "enabled-tool", nil, "offer only the tools that fit this `GLOB` (repeatable)")
	flags.StringSliceVar(&opts.settings.DisabledTools, "disabled-tool", nil, "never offer the tools that fit this `GLOB` (repeatable)")
	flags.StringVar(&opts.exposure, "exposure", "", "how a model reaches the tools: auto, direct, deferred, codemode or hidden")
	flags.StringVar(&opts.share, "share", "", "who uses one running instance: session, project or user")
	flags.StringVar(&opts.settings.Description, "description", "", "what the server is for")
	flags.StringVar(&opts.bearerEnv, "bearer-env", "", "send this `VARIABLE` as a bearer token")
	flags.StringVar(&opts.auth, "auth", "", "none, bearer, oauth, or the key's JSON (automatic)")
	flags.StringVar(&opts.oauth, "oauth", "", "OAuth settings as `JSON`, such as '{\"clientId\": \"abc\"}'")
	flags.StringVar(&opts.settings.CAFile, "ca-file", "", "trust the CA certificates in this `FILE` too")
	flags.BoolVar(&opts.settings.AllowInsecure, "allow-insecure", false, "allow http: and ws: beyond loopback")
	flags.BoolVar(&opts.disabled, "disabled", false, "save it turned off")
	flags.BoolVar(&opts.force, "force", false, "replace a server of that name")
	return cmd
}

func (o *addOptions) entry(cmd *cobra.Command, args []string) (name string, entry config.Entry, err error) {
	reach, args, err := o.unsaved.entry(cmd, args)
	if err != nil && (o.unsaved.url != "" || cmd.ArgsLenAtDash() >= 0) {
		return "", entry, err
	}
	if reach == nil || len(args) != 1 {
		return "", entry, fault.New(fault.Usage, "give a name, and then a --url or a command after --").
			WithHint("toolpost add NAME --url URL, or toolpost add NAME -- COMMAND ARG…")
	}
	if cmd.Flags().Changed("timeout") && !(o.timeoutSeconds > 0 && o.timeoutSeconds < 1e6) {
		return "", entry, fault.New(fault.Usage, "--timeout must be a positive number of seconds, below a million")
	}
	entry = o.settings
	entry.Type, entry.URL, entry.Headers, entry.Command, entry.Env = reach.Type, reach.URL, reach.Headers, reach.Command, reach.Env
	if len(reach.Args) > 0 {
		entry.Args = reach.Args
	}
	entry.TimeoutMs = int(math.Ceil(o.timeoutSeconds * 1000))
	entry.Permission = config.Permission(strings.ToLower(o.permission))
	entry.Exposure = config.Exposure(strings.ToLower(o.exposure))
	entry.Share = config.Share(strings.ToLower(o.share))
	if o.disabled {
		entry.Enabled = new(false)
	}
	if !strings.HasPrefix(strings.TrimSpace(o.auth), "{") {
		entry.Auth.Kind = config.AuthKind(strings.ToLower(o.auth))
	} else if err := decodeFlag("--auth", o.auth, &entry.Auth, "kind, bearerEnv and provider"); err != nil {
		return "", entry, err
	}
	if o.bearerEnv != "" {
		entry.Auth.BearerEnv = o.bearerEnv
	}
	if o.oauth != "" {
		err = decodeFlag("--oauth", o.oauth, &entry.OAuth, "clientId, clientSecret, scope, callbackUrl, resource and grant")
	}
	return args[0], entry, err
}

// decodeFlag reads an object of strings. Its error repeats none of the text, which may hold a credential.
func decodeFlag(flag, text string, into any, keys string) error {
	if json.Unmarshal([]byte(text), into, json.RejectUnknownMembers(true)) != nil {
		return fault.New(fault.Usage, "%s is not a JSON object with known keys and strings for values", flag).WithHint("its keys are %s", keys)
	}
	return nil
}
