package overlay

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"slices"
	"strings"
)

// rewrite has a file read the clock, and dial, through package skew. Every line keeps its number, for stack traces.
func rewrite(path, source string) (string, error) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, path, source, parser.SkipObjectResolution)
	if err != nil {
		return "", err
	}
	type edit struct {
		from, to token.Pos
		text     string
	}
	var edits []edit
	insert := func(at token.Pos, text string) { edits = append(edits, edit{at, at, text}) }
	text := func(n ast.Node) string { return source[files.Position(n.Pos()).Offset:files.Position(n.End()).Offset] }
	if err := checkDeadlineNames(path, file, text); err != nil {
		return "", err
	}
	keepImports := map[string]bool{} // by a type of each
	ast.Inspect(file, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.SelectorExpr:
			if slices.Contains([]string{"time.Now", "time.Since", "time.Until"}, text(n)) {
				edits, keepImports["time.Time"] = append(edits, edit{n.X.Pos(), n.X.End(), "skew"}), true
			}
		case *ast.CallExpr:
			if text(n) == "new(net.Dialer)" {
				edits, keepImports["net.Dialer"] = append(edits, edit{n.Pos(), n.End(), "skew.Dialer()"}), true
			}
			if f, ok := n.Fun.(*ast.SelectorExpr); ok {
				if i, takes := deadlineArgument[f.Sel.Name]; takes && i < len(n.Args) {
					insert(n.Args[i].Pos(), "skew.True(")
					insert(n.Args[i].End(), ")")
				}
			}
		case *ast.CompositeLit:
			if n.Type != nil && text(n.Type) == "tls.Dialer" {
				insert(n.Lbrace+1, "NetDialer: skew.Dialer(), ")
			}
		}
		return true
	})
	if len(edits) > 0 || strings.Contains(source, "skew.Plant") {
		insert(file.Name.End(), fmt.Sprintf("; import %q", skewPackage))
	}
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Compare(a.from, b.from) })
	for _, e := range slices.Backward(edits) {
		source = source[:files.Position(e.from).Offset] + e.text + source[files.Position(e.to).Offset:]
	}
	for _, name := range slices.Sorted(maps.Keys(keepImports)) {
		source += "var _ " + name + "\n"
	}
	return source, nil
}

// deadlineArgument says which argument of each of these calls is a time for the runtime's timers.
var deadlineArgument = map[string]int{"SetDeadline": 0, "SetReadDeadline": 0, "SetWriteDeadline": 0, "WithDeadline": 1, "WithDeadlineCause": 1}

// checkDeadlineNames refuses a function that has a name from deadlineArgument, and takes no time.Time.
// Calls are rewritten by their name alone, so those of such a function would no longer compile.
func checkDeadlineNames(path string, file *ast.File, text func(ast.Node) string) error {
	for _, declaration := range file.Decls {
		function, ok := declaration.(*ast.FuncDecl)
		if !ok {
			continue
		}
		_, rewritten := deadlineArgument[function.Name.Name]
		if rewritten && !strings.Contains(text(function.Type.Params), "time.Time") {
			return fmt.Errorf("%s: %s takes no time.Time, and its calls would be rewritten as if it did; give it another name", path, function.Name.Name)
		}
	}
	return nil
}
