package control

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/home"
	"github.com/toolpost/toolpost/internal/install"
	"github.com/toolpost/toolpost/internal/secret"
	"github.com/toolpost/toolpost/internal/shellword"
	"github.com/toolpost/toolpost/internal/tracing"
	"github.com/toolpost/toolpost/internal/upstream"
	"github.com/toolpost/toolpost/internal/version"
)

// Diagnose looks for what is wrong with a profile, even one whose config does not load.
const Diagnose Op[Checkup, Diagnosis] = "doctor"

// Checkup says how far to look. Without Probe, no server is started or contacted.
type Checkup struct {
	Probe bool `json:"probe,omitzero"`
}

// Diagnosis is what was found. OK says that no check failed.
type Diagnosis struct {
	OK     bool      `json:"ok"`
	Checks []Finding `json:"checks"`
}

// Finding is the outcome of one check. Unless it passed, it has a fix.
type Finding struct {
	Topic   string  `json:"topic"`
	Status  Verdict `json:"status"`
	Message string  `json:"message"`
	Hint    string  `json:"hint,omitzero"`
}

// Verdict grades a [Finding].
type Verdict string

// The verdicts.
const (
	Passed Verdict = "ok"
	Warned Verdict = "warning"
	Failed Verdict = "failed"
)

type doctor struct {
	*Request
	findings []Finding
}

func (d *doctor) note(topic string, status Verdict, message, hint string) {
	mask := d.Server.Engine.Redactor.String
	d.findings = append(d.findings, Finding{topic, status, mask(message), mask(hint)})
}

func (d *doctor) pass(topic, format string, args ...any) {
	d.note(topic, Passed, fmt.Sprintf(format, args...), "")
}

// fail takes the fix from err, or else uses the one given.
func (d *doctor) fail(topic string, err error, fix string) {
	failure := fault.From(err)
	d.note(topic, Failed, failure.Message, cmp.Or(failure.Hint, fix))
}

func diagnose(ctx context.Context, r *Request, checkup Checkup) (Diagnosis, error) {
	d := &doctor{Request: r}
	if session, err := r.Open(); err != nil {
		d.fail("config", err, "correct the file")
	} else {
		defer session.Close()
		d.checkConfig(session)
		d.checkServers(ctx, session, checkup.Probe)
		for _, rule := range session.UnmatchedRules() {
			d.note("policy", Warned, fmt.Sprintf("%s: the rule %q matches no tool", rule.Origin, rule.Pattern),
				"write it as SERVER__TOOL, with the names in `toolpost tools`, or remove it")
		}
	}
	d.checkState()
	d.checkStore()
	d.checkEngines(ctx)
	if err := tracing.Check(r.Env); err != nil {
		d.fail("tracing", err, "correct or unset the OTEL_* variables")
	}
	executable, _ := os.Executable() // without one, every entry counts as another toolpost's
	for _, problem := range install.Check(r.Source(), executable) {
		d.note("agents", Failed, problem.File+": "+problem.Message, problem.Hint)
	}
	return Diagnosis{OK: !slices.ContainsFunc(d.findings, func(f Finding) bool { return f.Status == Failed }), Checks: d.findings}, nil
}

func (d *doctor) checkConfig(session *engine.Session) {
	cfg, clean := session.Config(), true
	for _, problem := range session.Problems() {
		failure, topic, status := problem.Err(), "config", Failed
		if failure.Code == fault.Untrusted {
			topic = "trust"
		} else {
			clean = false
		}
		if problem.Warning {
			status = Warned
		}
		d.note(topic, status, failure.Message, failure.Hint)
	}
	if _, err := os.Stat(cfg.Source.UserFile()); clean && err != nil {
		d.pass("config", "%s does not exist yet", cfg.Source.UserFile())
	} else if clean {
		d.pass("config", "%s", cfg.Source.UserFile())
	}
	if cfg.Project.Trusted {
		d.pass("trust", "%s is trusted", cfg.Project.File)
	}
}

// checkServers looks at the enabled servers whose entries are right, side by side.
func (d *doctor) checkServers(ctx context.Context, session *engine.Session, probe bool) {
	servers := slices.DeleteFunc(slices.Clone(session.Config().Servers), func(s *config.Server) bool { return s.Disabled || s.Problem != nil })
	doctors := make([]doctor, len(servers))
	var checking sync.WaitGroup
	for i, server := range servers {
		doctors[i].Request = d.Request
		checking.Go(func() { doctors[i].checkServer(ctx, session, server, probe) })
	}
	checking.Wait()
	for _, other := range doctors {
		d.findings = append(d.findings, other.findings...)
	}
}

func (d *doctor) checkServer(ctx context.Context, session *engine.Session, server *config.Server, probe bool) {
	topic, seeLog := "server "+server.Name, "see `toolpost logs "+shellword.Quote(server.Name)+"`"
	if err := session.Obstacle(ctx, server); err != nil {
		d.fail(topic, err, "correct its entry at "+server.Defined.String())
		return
	}
	if name := server.Auth.BearerEnv; name != "" && d.Env.Get(name) == "" {
		d.note(topic, Warned, name+" is not set, so it is not sent as the bearer token", "set "+name+", or run `toolpost login "+shellword.Quote(server.Name)+"`")
	}
	if !probe {
		if known, _ := session.Server(server.Name); known.State == upstream.Failed || known.State == upstream.NeedsSignIn {
			d.note(topic, Warned, "when it was last tried: "+known.Error, cmp.Or(known.Hint, seeLog))
		} else if len(d.findings) == 0 {
			d.pass(topic, "%s", known.Endpoint)
		}
		return
	}
	switch checks, err := session.Probe(ctx, server.Name); {
	case err != nil:
		d.fail(topic, err, seeLog)
	case checks[0].Error != nil:
		d.fail(topic, checks[0].Error, seeLog)
	case checks[0].Outcome == engine.CheckStale:
		d.note(topic, Warned, "it connects, but its tools could not be listed again", seeLog)
	default:
		d.pass(topic, "ready in %d ms; tools: %d", checks[0].DurationMs, checks[0].Tools)
	}
}

func (d *doctor) checkState() {
	folder := d.Server.Engine.Dirs().State
	trial := d.Server.Engine.Dirs().In("doctor")
	defer func() { _ = os.Remove(trial) }()
	if err := home.WriteCache(trial, []byte("a full disk still takes an empty file")); err != nil {
		d.note("state", Failed, err.Error(), "make room or make it writable, or set TOOLPOST_HOME to another folder")
	} else {
		d.pass("state", "%s", folder)
	}
}

func (d *doctor) checkStore() {
	store := d.Server.Engine.Secrets
	place, err := store.KeyLocation()
	if err == nil {
		_, err = store.Load()
	}
	switch {
	case err != nil:
		d.fail("credentials", err, "see `toolpost help auth`")
	case place == secret.KeyInKeyring:
		d.pass("credentials", "encrypted, with the key in the system's keyring")
	case place == secret.KeyInFile:
		d.pass("credentials", "encrypted, with the key in a file that only you can read, not in a keyring")
	default:
		d.pass("credentials", "none is stored yet; the key will go in the system's keyring, or in a file where there is none")
	}
}

func (d *doctor) checkEngines(ctx context.Context) {
	running := false
	for _, e := range d.Server.engines(ctx) {
		fix := "resume or restart the agent that runs it"
		if e.Kind == kindDaemon {
			fix, running = "run `toolpost daemon stop`; the next call starts another", true
		}
		switch {
		case e.Error != "":
			d.note(e.Kind, Failed, "it is running but does not answer", fix)
		case e.Version != version.Number:
			d.note(e.Kind, Warned, fmt.Sprintf("pid %d runs version %s, and this is %s", e.PID, e.Version, version.Number), fix)
		default:
			d.pass(e.Kind, "running, pid %d", e.PID)
		}
	}
	if !running {
		d.pass(kindDaemon, "not running; the first call starts it")
	}
}
