package install

import (
	"context"
	"os"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/dialect"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/shellword"
)

// importServers imports the host's servers, and returns those that toolpost now provides.
func (t target) importServers(ctx context.Context, source config.Source, report *Report) ([]movedEntry, error) {
	if t.project {
		return nil, fault.New(fault.Usage, "--move does not take servers out of a project's shared file").
			WithHint("run `toolpost import %s`, then install without --move", shellword.Quote(t.path))
	}
	if !exists(t.path) {
		return nil, nil
	}
	data, err := os.ReadFile(t.path)
	if err != nil {
		return nil, err
	}
	_, doc, err := t.open(data)
	if err != nil {
		return nil, err
	}
	found, err := dialect.ReadFile(t.path, t.name, source.Env)
	if err != nil {
		return nil, err
	}
	if report.Import, err = dialect.NewPlan(source, []dialect.Found{found}, ""); err != nil {
		return nil, err
	}
	if err := report.Import.Apply(ctx); err != nil {
		return nil, err
	}
	var moving []movedEntry
	for _, item := range report.Import.Items {
		if entry := doc.root.At(item.Place...); item.Provided && entry != nil {
			moving = append(moving, movedEntry{Place: item.Place, Entry: entry})
		} else {
			report.note("%s stays in %s's file", item.Name, t.name)
		}
	}
	return moving, nil
}

// takeOut removes the imported servers, except one that the host has changed meanwhile.
func (t target) takeOut(doc *document, moving []movedEntry, report *Report) (moved []movedEntry, err error) {
	for _, server := range moving {
		if !sameValue(doc.root.At(server.Place...), server.Entry) {
			continue
		}
		if err := doc.set(server.Place, nil, t.listed); err != nil {
			return nil, err
		}
		moved = append(moved, server)
		report.Moved = append(report.Moved, server.Place[len(server.Place)-1])
	}
	return moved, nil
}
