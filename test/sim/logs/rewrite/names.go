package rewrite

import (
	"go/ast"
	"go/types"
	"slices"
	"strconv"
	"strings"
)

const (
	module = "github.com/baton/baton/"
	// Each rewritten file gets these imports, on the line of its package clause.
	addedImports = `; import (_sched "` + module + `test/sim/logs/sched"; _disk "` + module + `test/sim/logs/disk")`
	addedUses    = "\nvar (_ _sched.Timer; _ _disk.Shard)\n"
)

// standIns says which names of other packages are replaced, and by which package's. With no names, all are.
// The build fails if the product starts to use one that its stand-in lacks.
var standIns = map[string]struct{ by, names string }{
	"time":                       {"_sched", "Now Since Until Sleep After AfterFunc Tick NewTimer Timer NewTicker Ticker"},
	"context":                    {"_sched", "WithCancel WithCancelCause WithTimeout WithTimeoutCause WithDeadline WithDeadlineCause AfterFunc"},
	"sync":                       {"_sched", "Mutex RWMutex WaitGroup Cond NewCond Map"},
	"runtime":                    {"_sched", "Gosched"},
	"math/rand/v2":               {"_sched", ""},
	"golang.org/x/sync/errgroup": {"_sched", ""},

	module + "internal/disk/store":     {"_disk", ""},
	"github.com/cockroachdb/pebble/v2": {"_disk", ""},
}

// qualified returns the path of the package that a selector such as time.Now names, or "" for any other selector.
func (f *file) qualified(selector *ast.SelectorExpr) string {
	name, _ := selector.X.(*ast.Ident)
	if imported, ok := f.info.Uses[name].(*types.PkgName); ok {
		return imported.Imported().Path()
	}
	return ""
}

// standIn returns what replaces a selector, if anything does.
func (f *file) standIn(selector *ast.SelectorExpr) (string, bool) {
	other, listed := standIns[f.qualified(selector)]
	name := selector.Sel.Name
	replaced := listed && (other.names == "" || slices.Contains(strings.Fields(other.names), name))
	return other.by + "." + name, replaced
}

// outlived reports whether all uses of an import are replaced.
func (f *file) outlived(spec *ast.ImportSpec) bool {
	path, _ := strconv.Unquote(spec.Path.Value)
	if _, listed := standIns[path]; !listed {
		return false
	}
	for node := range ast.Preorder(f.tree) {
		selector, ok := node.(*ast.SelectorExpr)
		if !ok || f.qualified(selector) != path {
			continue
		}
		if _, replaced := f.standIn(selector); !replaced {
			return false
		}
	}
	return true
}
