package rewrite

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"strings"
)

// file is a source file that is being rewritten.
type file struct {
	path, source string
	tree         *ast.File
	fset         *token.FileSet
	info         *types.Info
	err          error
}

func (f *file) rewritten() string {
	return splice(f, f.tree.FileStart, f.tree.FileEnd, f.tree) + addedUses
}

// original returns a part of the source as it is.
func (f *file) original(from, to token.Pos) string {
	return f.source[from-f.tree.FileStart : to-f.tree.FileStart]
}

// text returns a node as it is rewritten.
func (f *file) text(node ast.Node) string { return splice(f, node.Pos(), node.End(), node) }

// splice returns a part of the source, in which the nodes are rewritten.
func splice[N ast.Node](f *file, from, to token.Pos, nodes ...N) string {
	var out strings.Builder
	for _, root := range nodes {
		ast.Inspect(root, func(node ast.Node) bool {
			replacement, replaced := f.replace(node)
			if replaced {
				out.WriteString(f.original(from, node.Pos()))
				out.WriteString(replacement)
				from = node.End()
			}
			return !replaced
		})
	}
	return out.String() + f.original(from, to)
}

// replace returns the text that takes the place of a node, unless only its children may need to change.
func (f *file) replace(node ast.Node) (string, bool) {
	switch node := node.(type) {
	case *ast.Ident:
		if node == f.tree.Name {
			return node.Name + addedImports, true
		}
		return "_sched.Close", f.info.Uses[node] == types.Universe.Lookup("close")
	case *ast.ImportSpec:
		return `_ "unsafe"`, f.outlived(node) // an import that brings in nothing
	case *ast.SelectorExpr:
		return f.standIn(node)
	case *ast.GoStmt:
		if len(node.Call.Args) > 0 {
			f.err = fmt.Errorf("%v: the simulator cannot rewrite a go statement with arguments; use a closure", f.fset.Position(node.Pos()))
		}
		return "_sched.Go(func() { " + f.text(node.Call) + " })", true
	case *ast.SendStmt:
		return "_sched.To(" + f.text(node.Chan) + ").Send(" + f.text(node.Value) + ")", true
	case *ast.UnaryExpr:
		return f.receive(node)
	case *ast.RangeStmt:
		return f.rangeOver(node)
	case *ast.SelectStmt:
		return f.selectAsSwitch(node), true
	}
	return "", false
}

func (f *file) receive(node *ast.UnaryExpr) (string, bool) {
	if node.Op != token.ARROW {
		return "", false
	}
	if _, twoValues := f.info.TypeOf(node).(*types.Tuple); twoValues {
		return "_sched.ReceiveOK(" + f.text(node.X) + ")", true
	}
	return "_sched.Receive(" + f.text(node.X) + ")", true
}

func (f *file) rangeOver(node *ast.RangeStmt) (string, bool) {
	var iterator string
	switch f.info.TypeOf(node.X).Underlying().(type) {
	case *types.Chan:
		iterator = "_sched.Drain("
	case *types.Map:
		iterator = "_sched.Shuffled("
	default:
		return "", false
	}
	return f.original(node.Pos(), node.X.Pos()) + iterator + f.text(node.X) + ")" + splice(f, node.X.End(), node.End(), node.Body), true
}

// selectAsSwitch turns a select statement into a switch, in which break means the same:
//
//	select {                switch _0, _1 := _sched.From(in), _sched.To(out).With(x); _sched.Select(false, _0, _1) {
//	case m := <-in:         case 0: m := _0.Value;
//	case out <- x:          case 1:
//	}                       default: panic("unreachable") }
func (f *file) selectAsSwitch(node *ast.SelectStmt) string {
	var (
		names, cases []string
		body         strings.Builder
		hasDefault   bool
	)
	from := node.Body.Lbrace + 1
	for _, statement := range node.Body.List {
		clause := statement.(*ast.CommClause)
		body.WriteString(f.original(from, clause.Pos()))
		if clause.Comm == nil {
			hasDefault = true
			body.WriteString("default:")
		} else {
			name := fmt.Sprint("_", len(cases))
			operation, assignment := f.communication(clause.Comm, name)
			fmt.Fprintf(&body, "case %d: %s", len(cases), assignment)
			names = append(names, name)
			cases = append(cases, operation)
		}
		body.WriteString(splice(f, clause.Colon+1, clause.End(), clause.Body...))
		from = clause.End()
	}
	body.WriteString(f.original(from, node.Body.Rbrace))
	if !hasDefault {
		body.WriteString(`default: panic("unreachable")`) // or a function could not end with the switch
	}
	list := strings.Join(names, ", ")
	return fmt.Sprintf("switch %s := %s; _sched.Select(%t, %[1]s) {%[4]s}", list, strings.Join(cases, ", "), hasDefault, &body)
}

// communication returns the sched.Case for what follows the word case, and any statement that takes its result.
func (f *file) communication(statement ast.Stmt, name string) (operation, assignment string) {
	from := func(receive ast.Expr) string {
		return "_sched.From(" + f.text(ast.Unparen(receive).(*ast.UnaryExpr).X) + ")"
	}
	switch statement := statement.(type) {
	case *ast.SendStmt:
		return "_sched.To(" + f.text(statement.Chan) + ").With(" + f.text(statement.Value) + ")", ""
	case *ast.AssignStmt:
		results := name + ".Value"
		if len(statement.Lhs) == 2 {
			results += ", " + name + ".OK"
		}
		return from(statement.Rhs[0]), splice(f, statement.Pos(), statement.Rhs[0].Pos(), statement.Lhs...) + results + ";"
	default:
		return from(statement.(*ast.ExprStmt).X), ""
	}
}
