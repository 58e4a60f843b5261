package config

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/rawjson"
)

const trustHint = "review the file and allow it with: toolpost trust"

// trustRecord is the stored trust of one project, which its worktrees share.
type trustRecord struct {
	Version int    `json:"version"`
	Project string `json:"project"`
	// Digests holds, by workspace, the contents that were trusted there last.
	Digests map[string][]string `json:"digests"`
}

func (c *Config) trustFile() string {
	return c.Source.Dirs.In("trust", digest([]byte(c.place.project))+".json")
}

// trusts reports whether the project file is trusted with this content. A record
// that cannot be read trusts nothing.
func (l *loader) trusts(content []byte) bool {
	record, err := l.read(l.trustFile(), readLimited)
	if err != nil || !rawjson.Valid(record) || string(rawjson.Get(record, "version")) != "1" {
		return false
	}
	wanted := digest(content)
	for _, digests := range rawjson.Members(rawjson.Get(record, "digests")) {
		for trusted := range rawjson.Elements(digests) {
			if rawjson.Text(trusted) == wanted {
				return true
			}
		}
	}
	return false
}

// recordTrust replaces what is trusted in this workspace.
func (c *Config) recordTrust(ctx context.Context, digests ...string) error {
	return c.Source.Dirs.Update(ctx, c.trustFile(), 0o600, func(old []byte) ([]byte, error) {
		var record trustRecord
		_ = json.Unmarshal(old, &record) // a missing or damaged record is begun again
		if record.Version > formatVersion {
			return nil, fault.New(fault.Config, "%s was written by a newer toolpost", c.trustFile()).WithHint("upgrade toolpost")
		}
		if record.Digests == nil {
			record.Digests = map[string][]string{}
		}
		record.Version, record.Project = formatVersion, c.place.project
		record.Digests[c.Workspace] = slices.Compact(digests)
		return rawjson.Encode(record), nil
	})
}

// Trust lets the project file apply in full. The digest is that of the
// [ProjectReview] which the user saw; if the file has changed since, it fails.
func Trust(ctx context.Context, src Source, digest string) error {
	l := newLoader(src)
	review, err := l.review()
	if err != nil {
		return err
	}
	if review.Digest != digest {
		return fault.New(fault.Untrusted, "%s changed while it was being reviewed", review.File).WithHint(trustHint)
	}
	return l.recordTrust(ctx, digest)
}

func (l *loader) readProjectFile() ([]byte, error) {
	if l.Source.alone() || !l.place.hasFile {
		return nil, fs.ErrNotExist
	}
	return readRegular(l.place.projectFile(), maxFileBytes)
}

func isMissing(err error) bool { return errors.Is(err, fs.ErrNotExist) }
