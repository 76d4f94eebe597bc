package export

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/backends/problemfile"
	"github.com/reins/reins/backends/sdpa"
	"github.com/reins/reins/internal/files"
	"github.com/reins/reins/internal/stoppable"
)

const mapSuffix = ".map.json"

var mapFormat = files.Format{Name: "map", Version: 1}

// nameMap is the file beside an SDPA export. It says where each name went, and
// holds the problem as it was, against which a solution is later checked.
type nameMap struct {
	Version       int              `json:"version"`
	Name          string           `json:"name"`
	Orientation   sdpa.Orientation `json:"orientation"`
	DiagonalBlock int              `json:"diagonal_block,omitzero"`
	Variables     []namedSpan      `json:"variables"`
	Rows          []namedSpan      `json:"rows"`
	LMIs          []namedBlock     `json:"lmis"`
	PSD           []namedBlock     `json:"psd"`
	Problem       storedProblem    `json:"problem"`
}

type namedSpan struct {
	Name     string `json:"name"`
	Start    int    `json:"start"`
	Length   int    `json:"length"`
	Index    []int  `json:"index,omitzero"`
	Diagonal []int  `json:"diagonal,omitzero"`
}

type namedBlock struct {
	Name  string `json:"name"`
	Block int    `json:"block"`
}

func newNameMap(p *conic.Problem, l sdpa.Layout) *nameMap {
	return &nameMap{
		Version: mapFormat.Version, Name: text(p.Names.Problem), Orientation: sdpa.Smaller(p), DiagonalBlock: l.Diagonal,
		Variables: nameSpans(coverAll(p.Names.Variables, len(p.Q), "x"), l.Variables),
		Rows:      nameSpans(coverAll(p.Names.Rows, len(p.B), "y"), l.Rows),
		LMIs:      nameBlocks(p.Names.LMIs, l.LMIs, "Z"),
		PSD:       nameBlocks(p.Names.PSD, l.PSD, "X"),
		Problem:   store(p),
	}
}

// text makes a name fit for JSON.
func text(name string) string { return strings.ToValidUTF8(name, "?") }

// coverAll returns spans in order, with more to cover the unnamed among count items.
func coverAll(spans []conic.Span, count int, name string) []conic.Span {
	if len(spans) == 0 && count > 0 {
		return []conic.Span{{Name: name, Len: count}}
	}
	sorted := slices.SortedStableFunc(slices.Values(spans), func(a, b conic.Span) int { return a.Start - b.Start })
	var all []conic.Span
	next := 0
	for _, s := range append(sorted, conic.Span{Start: count}) {
		if s.Start > next {
			all = append(all, conic.Span{Name: fmt.Sprintf("%s[%d:%d]", name, next, s.Start), Start: next, Len: s.Start - next})
		}
		all, next = append(all, s), max(next, s.Start+s.Len)
	}
	return all[:len(all)-1]
}

func nameSpans(spans []conic.Span, places []sdpa.Place) []namedSpan {
	named := make([]namedSpan, len(spans))
	for k, s := range spans {
		index, diagonal := make([]int, s.Len), make([]int, s.Len)
		named[k] = namedSpan{Name: text(s.Name), Start: s.Start, Length: s.Len}
		for i, place := range places[s.Start : s.Start+s.Len] {
			index[i] = place.Index
			if place.Index > 0 {
				named[k].Index = index
			}
			diagonal[i] = place.Diagonal
			if place.Diagonal > 0 {
				named[k].Diagonal = diagonal
			}
		}
	}
	return named
}

func nameBlocks(names []string, blocks []int, prefix string) []namedBlock {
	named := make([]namedBlock, len(blocks))
	for k, block := range blocks {
		named[k] = namedBlock{fmt.Sprint(prefix, k+1), block}
		if k < len(names) && names[k] != "" {
			named[k].Name = text(names[k])
		}
	}
	return named
}

// Load returns the problem that was exported to path. That of an SDPA file comes
// from the map beside it, and path may also be the map's own.
func Load(ctx context.Context, path string) (*conic.Problem, error) {
	if format, err := problemfile.FormatOf(path); err == nil && !isSDPA(format) {
		return problemfile.ReadContext(ctx, path)
	}
	return stoppable.Call(ctx, func() (*conic.Problem, error) { return loadMap(strings.TrimSuffix(path, mapSuffix) + mapSuffix) })
}

func loadMap(path string) (*conic.Problem, error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, files.Named(path, errors.New("no such file; this map is written beside each SDPA export, and reading a solution needs it"))
	}
	var m nameMap
	if err := mapFormat.Decode(path, &m); err != nil {
		return nil, err
	}
	p, err := m.Problem.restore()
	if err != nil {
		return nil, files.Named(path, err)
	}
	p.Names = conic.Names{
		Problem: m.Name, Variables: plainSpans(m.Variables), Rows: plainSpans(m.Rows),
		LMIs: plainNames(m.LMIs), PSD: plainNames(m.PSD),
	}
	if err := p.Validate(); err != nil {
		return nil, files.Named(path, err)
	}
	if m.Orientation != sdpa.Smaller(p) {
		return nil, files.Named(path, fmt.Errorf("the orientation is %q, but its problem exports in %q", m.Orientation, sdpa.Smaller(p)))
	}
	return p, nil
}

func plainSpans(named []namedSpan) (spans []conic.Span) {
	for _, s := range named {
		spans = append(spans, conic.Span{Name: s.Name, Start: s.Start, Len: s.Length})
	}
	return spans
}

func plainNames(named []namedBlock) (names []string) {
	for _, b := range named {
		names = append(names, b.Name)
	}
	return names
}
