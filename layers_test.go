package thymus_test

import (
	"go/build"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/thymus/thymus"

// layers lists the packages from the top down. Each imports only those below it.
var layers = [][]string{
	{"cmd"},
	{"."},
	{"cli"},
	{"server"},
	{"proxy", "api", "eval", "monitor", "console"},
	{"engine"},
	{"pack"},
	{"evolve"},
	{"guard"},
	{"agent", "store", "board", "starter", "rows"},
	{"llm", "match", "score", "signal"},
	{"dialect", "rule", "redact", "baseline", "decode", "sample"},
	{"lexicon"},
	{"chat", "text", "cache"},
}

// engineOnly lists what only the engine may call.
var engineOnly = []string{"agent", "store", "board"}

// unit returns the name under which a folder stands in layers.
func unit(folder string) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(filepath.ToSlash(folder), "internal/"), "/")
	return name
}

func layerOf(name string) int {
	return slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, name) })
}

func TestEachLayerImportsOnlyThoseBelowIt(t *testing.T) {
	err := filepath.WalkDir(".", func(folder string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		if folder != "." && unit(folder) != "cmd" && !strings.HasPrefix(folder, "internal") {
			return filepath.SkipDir
		}
		pkg, _ := build.ImportDir(folder, 0) // A folder without Go files has no imports.
		for _, path := range pkg.Imports {
			rest, ours := strings.CutPrefix(path, module)
			from, to := unit(folder), unit(filepath.Join(".", rest))
			if !ours || from == to {
				continue
			}
			if layerOf(from) < 0 || layerOf(to) <= layerOf(from) || slices.Contains(engineOnly, to) && from != "engine" {
				t.Errorf("%s may not import %s", from, to)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
