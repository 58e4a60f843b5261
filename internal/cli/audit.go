package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolpost/toolpost/internal/approval"
	"github.com/toolpost/toolpost/internal/audit"
	"github.com/toolpost/toolpost/internal/catalog"
	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/control"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/inert"
	"github.com/toolpost/toolpost/internal/rawjson"
)

const (
	usualRecords   = 50
	recordsPerPage = 5000
)

type auditOptions struct {
	query         audit.Query
	since         string
	follow, stats bool
}

func newAuditCmd(app *App) *cobra.Command {
	var opts auditOptions
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "Show the calls, approvals and questions that passed the gate",
		Example: `  toolpost audit --server github --since 1h
  toolpost audit -f --json
  toolpost audit --stats --since 7d`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if opts.query.Tool != "" {
				opts.query.Server, opts.query.Tool = app.splitTool(opts.query.Server, opts.query.Tool)
			}
			if !cmd.Flags().Changed("limit") && opts.since == "" && (!app.JSON || opts.follow) {
				opts.query.Limit = usualRecords
			}
			return runAudit(cmd.Context(), app, opts)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&opts.query.Server, "server", "", "only this `SERVER`")
	flags.StringVar(&opts.query.Tool, "tool", "", "only this `TOOL`, alone or as SERVER.TOOL")
	flags.StringVar(&opts.since, "since", "", "only since this `TIME`: 90m, 7d, 2026-12-31 or RFC 3339")
	flags.IntVarP(&opts.query.Limit, "limit", "n", 0, "only the newest `N`, or 0 for all (50, but all with --since or --json)")
	flags.BoolVarP(&opts.follow, "follow", "f", false, "go on printing records as they end")
	flags.BoolVar(&opts.stats, "stats", false, "count calls, errors and refusals by server, with latency")
	cmd.MarkFlagsMutuallyExclusive("follow", "stats")
	return cmd
}

func runAudit(ctx context.Context, app *App, opts auditOptions) (err error) {
	query := opts.query
	if query.Since, err = parseSince(opts.since, time.Now()); err != nil {
		return err
	}
	if query.Limit < 0 {
		return fault.New(fault.Usage, "--limit must not be negative")
	}
	if opts.stats {
		return printAuditStats(ctx, app, query)
	}
	newest, err := printTrail(ctx, app, query)
	if err == nil && len(newest.Records) == 0 && !opts.follow && !app.JSON {
		app.Notef("No records.")
	}
	query.Limit = recordsPerPage
	for page := newest; opts.follow && err == nil && ctx.Err() == nil; {
		query.Cursor = page.Follow
		if page, err = control.FollowAudit.Call(ctx, app.Local(), query); err == nil {
			err = printRecords(app, page.Records)
		}
	}
	return err
}

// printTrail prints oldest first, and returns the newest page. The trail reads from new to old
// and may not fit in memory, so the older pages are found first and then read again in turn.
func printTrail(ctx context.Context, app *App, query audit.Query) (audit.Page, error) {
	wanted, found := query.Limit, 0
	next := func(cursor string) audit.Query {
		if query.Cursor, query.Limit = cursor, recordsPerPage; wanted > 0 {
			query.Limit = min(recordsPerPage, wanted-found)
		}
		return query
	}
	newest, err := control.ReadAudit.Call(ctx, app.Local(), next(""))
	var older []audit.Query
	for page := newest; err == nil && page.Older != "" && ctx.Err() == nil; {
		if found += len(page.Records); found == wanted {
			break
		}
		older = append(older, next(page.Older))
		page, err = control.ReadAudit.Call(ctx, app.Local(), query)
	}
	printPage := func(page audit.Page, err error) error {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		slices.Reverse(page.Records)
		return printRecords(app, page.Records)
	}
	for i := len(older) - 1; i >= 0 && err == nil; i-- {
		err = printPage(control.ReadAudit.Call(ctx, app.Local(), older[i]))
	}
	return newest, printPage(newest, err)
}

// printRecords uses columns of fixed width, so that records that come later line up.
func printRecords(app *App, records []audit.Record) error {
	var text strings.Builder
	for _, r := range records {
		if app.JSON {
			text.Write(append(rawjson.Encode(r), '\n'))
			continue
		}
		name, why := approval.Name(r.Server, r.Tool, ""), r.Rule
		switch {
		case r.Kind == audit.Elicitation:
			name = inert.Line(r.Server) + " asked"
		case r.Kind == audit.Approval && r.Outcome == audit.Approved:
			why += "; " + r.Decision
		case r.Outcome == audit.Failed || r.Outcome == audit.Unknown:
			why = r.ErrorCode
		}
		if r.DecidedBy != "" {
			why += " (" + r.DecidedBy + ")"
		}
		fmt.Fprintf(&text, "%s  %-10s %-9s %-32s %9s  %s\n",
			r.Time.Local().Format(time.DateTime), r.Outcome, r.Route, name, milliseconds(r.DurationMs), inert.Line(why))
	}
	if text.Len() == 0 {
		return nil
	}
	return printText(app.Out, text.String())
}

func milliseconds(ms float64) string {
	switch {
	case ms == 0:
		return "-"
	case ms < 1000:
		return fmt.Sprintf("%.1f ms", ms)
	default:
		return fmt.Sprintf("%.1f s", ms/1000)
	}
}

func printAuditStats(ctx context.Context, app *App, query audit.Query) error {
	stats, err := control.AuditStats.Call(ctx, app.Local(), query)
	if err != nil {
		return err
	}
	if app.JSON {
		return app.PrintJSON(stats)
	}
	rows := [][]string{{"SERVER", "CALLS", "ERRORS", "REFUSED", "P50", "P95", "P99"}}
	stats.Total.Server = "(all)"
	for _, f := range append(stats.Servers, stats.Total) {
		rows = append(rows, []string{
			cmp.Or(f.Server, "(built in)"), strconv.Itoa(f.Calls), strconv.Itoa(f.Errors), strconv.Itoa(f.Refused),
			milliseconds(f.P50Ms), milliseconds(f.P95Ms), milliseconds(f.P99Ms),
		})
	}
	app.Table(rows)
	return nil
}

// parseSince reads an age or a time. Nothing is the zero time.
func parseSince(text string, now time.Time) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if age, err := time.ParseDuration(text); err == nil && age >= 0 {
		return now.Add(-age), nil
	}
	if number, ok := strings.CutSuffix(text, "d"); ok {
		if days, err := strconv.ParseUint(number, 10, 14); err == nil {
			return now.AddDate(0, 0, -int(days)), nil
		}
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, time.DateOnly} {
		if since, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return since, nil
		}
	}
	return time.Time{}, fault.New(fault.Usage, "--since %q is neither an age nor a time", text).WithHint("write it as 90m, 7d or 2026-12-31")
}

// splitTool takes a server's name off a tool's. A tool's own name may hold a dot, so only a known server counts.
func (a *App) splitTool(server, typed string) (string, string) {
	names := []string{server}
	if cfg, err := config.Load(a.Source()); err == nil && server == "" {
		for _, s := range cfg.Servers {
			names = append(names, s.Name)
		}
	}
	for _, name := range slices.Backward(names) { // sorted, so a longer name comes first
		for _, separator := range []string{".", catalog.Separator} {
			if tool, ok := strings.CutPrefix(typed, name+separator); ok && name != "" {
				return name, tool
			}
		}
	}
	return server, typed
}
