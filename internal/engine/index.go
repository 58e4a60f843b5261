package engine

import (
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/toolpost/toolpost/internal/search"
)

const maxIndexes = 4

// indexCache lets sessions on the same catalogues share one search index, since
// each shell command is a session of its own.
type indexCache struct {
	mu     sync.Mutex
	recent []keyedIndex // the latest last
}

type keyedIndex struct {
	key   string
	index *search.Index
}

// of returns the index whose documents are the view's entries, in their order.
func (c *indexCache) of(v *view) *search.Index {
	v.indexOnce.Do(func() {
		key := indexKey(v)
		c.mu.Lock()
		defer c.mu.Unlock()
		if i := slices.IndexFunc(c.recent, func(k keyedIndex) bool { return k.key == key }); i >= 0 {
			v.index = c.recent[i].index
			return
		}
		docs := make([]search.Doc, len(v.entries))
		for i, e := range v.entries {
			docs[i] = search.Doc{Name: e.item.Name, VisibleName: v.visibleName(e), Title: e.item.Title(), Description: e.item.Description(), InputSchema: e.item.InputSchema}
			if e.member != nil {
				docs[i].Server, docs[i].ServerDescription = e.member.server.Name, e.member.server.Description
			}
		}
		v.index = search.New(docs)
		c.recent = append(slices.Delete(c.recent, 0, max(0, len(c.recent)+1-maxIndexes)), keyedIndex{key, v.index})
	})
	return v.index
}

func indexKey(v *view) string {
	key := strconv.AppendBool(nil, v.frontsOne)
	for i, m := range v.settings.members {
		if offered := v.catalogs[i]; offered != nil {
			key = fmt.Appendf(key, "%q%q%s", m.server.Name, m.server.Description, offered.Digest)
		}
	}
	for _, e := range v.entries {
		if e.member == nil {
			key = append(key, e.item.Name...)
		}
	}
	return digest(key)
}
