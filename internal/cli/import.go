package cli

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/dialect"
	"github.com/toolpost/toolpost/internal/shellword"
)

type importOptions struct {
	file, from  string
	scope       config.Scope
	yes, dryRun bool
}

// importReport is what import prints as JSON.
type importReport struct {
	*dialect.Plan
	Imported int `json:"imported"`
}

func newImportCmd(app *App) *cobra.Command {
	var opts importOptions
	var scope scopeFlags
	cmd := &cobra.Command{
		Use:   "import [FILE | -]",
		Short: "Take over the servers that other programs have configured",
		Long: `Take over the servers that other programs have configured. Without a file, find the
configs on this machine and in this workspace, show them and ask. With -, read a
snippet from a server's README. Nothing is started, and nothing is overwritten.`,
		Example: `  toolpost import
  toolpost import ~/.cursor/mcp.json
  pbpaste | toolpost import - --project`,
		Args: Arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if opts.scope = scope.target("").Scope; len(args) > 0 {
				opts.file = args[0]
			}
			return runImport(cmd.Context(), app, opts)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&opts.from, "from", "", "the file's `DIALECT`, such as codex; without a file, the one program to import from")
	flags.BoolVarP(&opts.yes, "yes", "y", false, "import what is found without asking")
	flags.BoolVar(&opts.dryRun, "dry-run", false, "show what would be imported, and change nothing")
	scope.register(cmd)
	return cmd
}

func runImport(ctx context.Context, app *App, opts importOptions) error {
	files, err := readForeignConfigs(ctx, app, opts)
	if err != nil {
		return err
	}
	plan, err := dialect.NewPlan(app.Source(), files, opts.scope)
	if err != nil {
		return err
	}
	asks := opts.file == "" && !opts.yes && !opts.dryRun && plan.Adds() > 0
	if !app.JSON {
		printPlan(app.Printf, plan)
	} else if asks && app.Interactive() {
		printPlan(app.Notef, plan)
	}
	if asks {
		if err := app.Confirm(ctx, "Import "+Count(plan.Adds(), "server")+"?", "--yes"); err != nil {
			return err
		}
	}
	report := importReport{Plan: plan}
	if !opts.dryRun {
		if err := plan.Apply(ctx); err != nil {
			return err
		}
		report.Imported = plan.Adds()
	}
	switch {
	case app.JSON:
		return app.PrintJSON(report)
	case len(plan.Items) == 0:
		app.Notef("Found no servers to import. Name a config file, or paste a snippet into `toolpost import -`.")
	case opts.dryRun:
		app.Notef("Would import %s.", Count(plan.Adds(), "server"))
	default:
		app.Notef("Imported %s.", Count(plan.Adds(), "server"))
		printStepsAfterImport(app, plan)
	}
	return nil
}

func readForeignConfigs(ctx context.Context, app *App, opts importOptions) ([]dialect.Found, error) {
	switch opts.file {
	case "":
		return dialect.ReadAll(app.Source(), opts.from)
	case "-":
		if IsTerminal(app.In) {
			app.Notef("Paste the snippet, then end it with Ctrl-D (on Windows, Ctrl-Z and Enter).")
		}
		data, err := app.ReadInput(ctx, opts.file)
		if err != nil {
			return nil, err
		}
		found, err := dialect.Read(data, dialect.Options{Dialect: opts.from, Env: app.Vars})
		return []dialect.Found{found}, err
	default:
		found, err := dialect.ReadFile(app.Path(opts.file), opts.from, app.Vars)
		return []dialect.Found{found}, err
	}
}

// printPlan shows each file with its servers, and with what could not be carried over.
func printPlan(printf func(string, ...any), plan *dialect.Plan) {
	var files []dialect.Location
	meet := func(file dialect.Location) {
		if !slices.Contains(files, file) {
			files = append(files, file)
		}
	}
	for _, item := range plan.Items {
		meet(item.From)
	}
	for _, note := range slices.Concat(plan.Skipped, plan.Warnings) {
		meet(note.From)
	}
	for _, file := range files {
		printf("%s (%s)", cmp.Or(file.Path, "standard input"), file.Dialect)
		for _, item := range plan.Items {
			if item.From == file {
				printPlanItem(printf, item)
			}
		}
		for _, note := range plan.Skipped {
			if note.From == file {
				printf("  %-9s  %s: %s", "skip", cmp.Or(note.Name, "an entry"), note.Message)
			}
		}
		for _, note := range plan.Warnings {
			if note.From == file {
				printf("  warning: %s", note.Message)
			}
		}
	}
}

func printPlanItem(printf func(string, ...any), item dialect.Item) {
	where := string(item.Scope)
	if item.Scope == config.ScopeLocal {
		where += " to " + item.Project
	}
	if !item.Enabled {
		where += ", disabled"
	}
	if item.Action == dialect.Add {
		printf("  %-9s  %s (%s): %s", item.Action, item.Name, where, item.Endpoint)
	} else {
		printf("  %-9s  %s: %s", item.Action, item.Name, item.Reason)
	}
	for _, warning := range item.Warnings {
		printf("  %-9s  warning: %s", "", warning)
	}
}

func printStepsAfterImport(app *App, plan *dialect.Plan) {
	named := map[string]bool{}
	for _, item := range plan.Items {
		for _, secret := range item.Secrets {
			if !named[secret.Name] {
				named[secret.Name] = true
				app.Notef("%s needs a secret (%s): %s", item.Name, cmp.Or(secret.Description, secret.Name),
					shellword.Join([]string{"toolpost", "secret", "set", secret.Name}))
			}
		}
	}
	if plan.NeedsTrust {
		app.Notef("Nothing in %s runs until you have reviewed it: toolpost trust", config.ProjectFileName)
	}
}
