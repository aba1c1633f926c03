package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
	"github.com/spf13/pflag"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/files"
	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/rules/agent"
)

// The keys of a plan and of a step. A step's are the flags of `baton run`, and each may be written in the plural.
var (
	planKeys = []string{"name", "dispatch", "urgency", "in", "step", "merge"}
	stepKeys = []string{"name", "wasm", "service", "args", "site", "label", "dir", "env", "lock", "cost", "timeout", "memory", "retries", "once"}
	// mergeKeys are those of a merge.
	mergeKeys = append(slices.Clip(stepKeys), "partial")
)

// planFile is a plan in TOML that is being read.
type planFile struct {
	path string
	// lines has the line of each key and table, by its path, as in step.0.site.
	lines    map[string]int
	defaults baton.Step
	modules  map[string][]byte
}

// readPlan fills in the agent that a file describes. Its steps start from defaults, and its paths from its own directory.
func readPlan(job *baton.Agent, path string, defaults baton.Step) error {
	text, err := files.ReadText(path)
	if err != nil {
		return fault.CannotRun.Errorf("cannot read the plan: %w", err)
	}
	plan, err := decodeTOML(text)
	if err != nil {
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, column := syntax.Position()
			return fault.Invalid.Errorf("%s, line %d, column %d: %s%s", path, line, column, strings.TrimPrefix(err.Error(), "toml: "), syntaxHint(text, line))
		}
		return fault.Invalid.Errorf("%s: %w", path, err)
	}
	p := &planFile{path: path, lines: keyLines(text), defaults: defaults, modules: map[string][]byte{}}
	job.Name = strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	mergeAt := ""
	err = p.each("", plan, planKeys, func(key, at string, value any) error {
		if key == "merge" {
			mergeAt = at
		}
		return p.set(job, key, at, value)
	})
	switch {
	case err != nil:
		return err
	case len(job.Steps) == 0:
		return fault.Invalid.Errorf("%s has no steps; start each with a line that says [[step]]", path)
	case job.Merge != nil && job.Dispatch != baton.Clone:
		return p.errorAt(mergeAt, errors.New(`only clones are merged; put dispatch = "clone" at the top, or make this a [[step]]`))
	case job.Merge == nil && job.Dispatch == baton.Clone:
		return p.errorAt("dispatch", errors.New("clones need a [merge] step, which gets their results"))
	}
	return nil
}

// syntaxHint names the usual slips of those who type TOML.
func syntaxHint(text []byte, line int) string {
	lines := strings.Split(string(text), "\n")
	typed := lines[min(max(line, 1), len(lines))-1]
	_, value, _ := strings.Cut(typed, "=")
	value = strings.TrimSpace(value)
	switch {
	case strings.HasPrefix(typed, "```"):
		return "; remove the Markdown fence around the plan"
	case strings.ContainsRune(typed, '\u00a0'):
		return "; the line has a no-break space, so type its spaces again"
	case strings.ContainsAny(value, "“”‘’"):
		return `; use straight quotes (")`
	case strings.Contains(value, `\`):
		return `; put text with a backslash in single quotes`
	case value != "" && !strings.ContainsAny(value, `"'`):
		return `; put text, durations and sizes in quotes, as in "90s"`
	}
	return ""
}

// keyLines indexes a document that has been parsed once already. What is inside an inline value has that value's line.
func keyLines(text []byte) map[string]int {
	var (
		parser unstable.Parser
		table  string
	)
	lines := map[string]int{}
	counts := map[string]int{} // how many tables each [[array]] has had so far
	parser.Reset(text)
	for parser.NextExpression() {
		e := parser.Expression()
		// A key's path starts from the table that it is in, and a header's from the top.
		var (
			at   string
			line int
		)
		if e.Kind == unstable.KeyValue {
			at = table
		}
		keys := e.Key()
		for keys.Next() { // the parts of a dotted key
			at = joinKey(at, string(keys.Node().Data))
			line = parser.Shape(keys.Node().Raw).Start.Line
			lines[at] = cmp.Or(lines[at], line)
			if e.Kind == unstable.ArrayTable && keys.IsLast() {
				counts[at]++
			}
			if counts[at] > 0 { // the name of an array stands for its latest table
				at = joinKey(at, strconv.Itoa(counts[at]-1))
			}
		}
		lines[at] = line
		if e.Kind != unstable.KeyValue {
			table = at
		}
	}
	return lines
}

func joinKey(table, key string) string { return strings.TrimPrefix(table+"."+key, ".") }

// line returns the line of a key, or else of the nearest table around it.
func (p *planFile) line(at string) int {
	for p.lines[at] == 0 && strings.Contains(at, ".") {
		at = at[:strings.LastIndex(at, ".")]
	}
	return max(1, p.lines[at])
}

// placed is an error that says its line.
type placed struct{ error }

func (e placed) Unwrap() error { return e.error }

func (p *planFile) errorAt(at string, err error) error {
	if _, done := errors.AsType[placed](err); done || err == nil {
		return err
	}
	code := fault.Invalid
	if errors.Is(err, fault.CannotRun) {
		code = fault.CannotRun
	}
	return placed{code.Errorf("%s, line %d: %w", p.path, p.line(at), err)}
}

// each visits a table's keys in the order of the file, each under its name in known.
func (p *planFile) each(at string, table map[string]any, known []string, visit func(key, at string, value any) error) error {
	seen := map[string]string{}
	byLine := func(a, b string) int {
		return cmp.Or(cmp.Compare(p.line(joinKey(at, a)), p.line(joinKey(at, b))), cmp.Compare(a, b))
	}
	for _, typed := range slices.SortedFunc(maps.Keys(table), byLine) {
		key := usualName(typed, known)
		unknown := !slices.Contains(known, key)
		var err error
		switch {
		case unknown && at != "" && slices.Contains(planKeys, key):
			err = fmt.Errorf("%s belongs to the whole plan; move it above the first [[step]]", typed)
		case unknown && key == "partial":
			err = fmt.Errorf("%s belongs to the merge; move it below [merge]", typed)
		case unknown:
			err = fmt.Errorf("%q is not a key here; use %s", typed, strings.Join(known, ", "))
		case seen[key] != "":
			err = fmt.Errorf("%q and %q are the same key; keep one", seen[key], typed)
		default:
			seen[key] = typed
			err = visit(key, joinKey(at, typed), table[typed])
		}
		if err != nil {
			return p.errorAt(joinKey(at, typed), err)
		}
	}
	return nil
}

// usualName returns a key as known has it, if it was only typed in capitals, in the plural, or as module for wasm.
func usualName(typed string, known []string) string {
	key := strings.ToLower(typed)
	switch {
	case slices.Contains(known, key):
		return key
	case key == "module":
		return "wasm"
	default:
		return strings.TrimSuffix(key, "s")
	}
}

// words returns a value as a flag would get it: a list gives its items, and a table NAME=VALUE for each entry.
func words(key string, value any, single bool, spell func(any) string) ([]string, error) {
	var list []string
	add := func(prefix string, item any) error {
		switch item.(type) {
		case []any, map[string]any:
			return fmt.Errorf("%s cannot hold a list or a table inside another", key)
		default:
			list = append(list, prefix+spell(item))
		}
		return nil
	}
	items, isList := value.([]any)
	table, isTable := value.(map[string]any)
	switch {
	case single && (isList || isTable):
		return nil, fmt.Errorf("%s takes one value, not a list or a table", key)
	case isTable && key != "env":
		return nil, fmt.Errorf(`%s takes a list, as in ["a", "b"]`, key)
	case !isList && !isTable:
		items = []any{value}
	}
	var err error
	for _, item := range items {
		err = cmp.Or(err, add("", item))
	}
	for _, name := range slices.Sorted(maps.Keys(table)) {
		err = cmp.Or(err, add(name+"=", table[name]))
	}
	return list, err
}

// beside returns a path that the plan gives, as seen from the plan's own directory.
func (p *planFile) beside(path string) string {
	path = filepath.FromSlash(path)
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(p.path), path)
}

func (p *planFile) set(job *baton.Agent, key, at string, value any) error {
	if key == "step" || key == "merge" {
		return p.setSteps(job, key, at, value)
	}
	spell := asText
	if key == "urgency" {
		spell = asAmount
	}
	values, err := words(key, value, key != "in", spell)
	if err != nil {
		return err
	}
	for _, text := range values {
		if err := p.setWord(job, key, text); err != nil {
			return err
		}
	}
	return nil
}

func (p *planFile) setWord(job *baton.Agent, key, text string) error {
	switch key {
	case "name":
		job.Name = text
		return names.Check("agent", text)
	case "dispatch":
		job.Dispatch = baton.Dispatch(strings.ToLower(strings.TrimSpace(text)))
		_, err := agent.ParseDispatch(text)
		return err
	case "urgency":
		urgency, err := strconv.Atoi(strings.TrimSpace(text))
		if err != nil {
			return fmt.Errorf("%q is not an urgency; give a whole number from 0 to %d", text, agent.MaxUrgency)
		}
		job.Urgency = &urgency
		return agent.CheckUrgency(urgency)
	default: // "in"
		if text == "" { // it would stand for the plan's whole directory
			return errors.New("a path of in is empty; name a file or a directory")
		}
		return addInput(job, p.beside(text))
	}
}

func (p *planFile) setSteps(job *baton.Agent, key, at string, value any) error {
	tables, listed := value.([]any)
	if !listed {
		tables = []any{value}
	}
	for i, item := range tables {
		at := at
		if listed {
			at = joinKey(at, strconv.Itoa(i))
		}
		table, ok := item.(map[string]any)
		if !ok || (key == "merge" && i > 0) {
			return p.errorAt(at, errors.New("write [[step]] on a line above each step's keys, and [merge] above those of the one merge"))
		}
		if i == agent.MaxSteps {
			return p.errorAt(at, fmt.Errorf("the plan has %d steps; the limit is %d", len(tables), agent.MaxSteps))
		}
		known := stepKeys
		if key == "merge" {
			known = mergeKeys
		}
		step, err := p.step(at, table, known)
		if key == "merge" {
			step.Name = cmp.Or(step.Name, key)
			job.Merge = &step
		} else {
			step.Name = cmp.Or(step.Name, fmt.Sprint(key, i+1))
		}
		if err == nil && slices.ContainsFunc(job.Steps, func(other baton.Step) bool { return other.Name == step.Name }) {
			err = fmt.Errorf("another step is named %q; give each a name of its own", step.Name)
		}
		if err != nil {
			return p.errorAt(at, err)
		}
		if key == "step" {
			job.Steps = append(job.Steps, step)
		}
	}
	return nil
}

// step reads a step's table. Each key is set as the flag of that name, so that a plan and the command line read alike.
func (p *planFile) step(at string, table map[string]any, known []string) (baton.Step, error) {
	step := p.defaults
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	addStepFlags(flags, &step)
	flags.StringVar(&step.Name, "name", "", "")
	flags.StringArrayVar(&step.Args, "args", nil, "")
	flags.BoolVar(&step.Partial, "partial", false, "")
	wasm := flags.String("wasm", "", "")
	err := p.each(at, table, known, func(key, _ string, value any) error {
		flag := flags.Lookup(key)
		list, repeats := flag.Value.(pflag.SliceValue)
		values, err := words(key, value, !repeats, spellingFor(flag))
		if err != nil {
			return err
		}
		_, isText := value.(string)
		switch {
		case key == "args" && isText && strings.ContainsFunc(values[0], unicode.IsSpace):
			return errors.New(`args takes a list with each argument in its own quotes, as in ["-n", "5"]`)
		case key == "env": // the command line's come last, and so count
			err = list.Replace(slices.Concat(values, p.defaults.Env))
		case key == "site" && strings.TrimSpace(values[0]) == "":
			return errors.New("site is empty; name one, or leave the key out")
		case key == "lock":
			err = list.Replace(splitAtCommas(values))
		case repeats:
			err = list.Replace(values)
		default:
			err = flag.Value.Set(strings.TrimSpace(values[0]))
		}
		if _, number := errors.AsType[*strconv.NumError](err); number {
			err = errors.New("write a whole number")
			if flag.Value.Type() == "bool" {
				err = errors.New("write true or false")
			}
		}
		if err != nil {
			return fmt.Errorf("%s cannot be %q; %w", key, values[0], err)
		}
		if key == "wasm" {
			if step.Module, err = p.module(*wasm); err != nil {
				return err
			}
		}
		// The step is checked after each key, so that a fault is blamed on the key that brought it.
		// What it runs may be yet to come, and a stand-in keeps that from being the fault.
		sofar := step
		if sofar.Module == nil {
			sofar.Service = cmp.Or(step.Service, "any")
		}
		return sofar.Check()
	})
	if err == nil && step.Module == nil && step.Service == "" {
		err = errors.New(`the step runs nothing; give it wasm = "FILE.wasm" or service = "NAME"`)
	}
	return step, err
}

// splitAtCommas returns the names in some lists such as "a,b". It keeps an empty name, for the step's check to refuse.
func splitAtCommas(lists []string) (all []string) {
	for _, list := range lists {
		all = append(all, strings.Split(list, ",")...)
	}
	return all
}

func (p *planFile) module(path string) (module []byte, err error) {
	if p.modules[path] == nil {
		p.modules[path], err = readModule(p.beside(path))
	}
	return p.modules[path], err
}

// printPlan prints an agent's steps, each with all that is set in it. It refuses what running it would.
func (a *app) printPlan(job baton.Agent) error {
	if err := job.Check(); err != nil {
		return err
	}
	steps := slices.Clip(job.Steps)
	if job.Merge != nil {
		steps = append(steps, *job.Merge)
	}
	dispatch := cmp.Or(job.Dispatch, baton.Return)
	lines := []string{fmt.Sprintf("%s dispatch, urgency %d, %d files", dispatch, *job.Urgency, len(job.Files))}
	if job.Each != nil {
		lines[0] += fmt.Sprintf(", for each of %d lines", len(job.Each))
	}
	var objects []map[string]string
	for _, s := range steps {
		line := s.Name + ":"
		object := map[string]string{"name": s.Name}
		flags := pflag.NewFlagSet("", pflag.ContinueOnError)
		addStepFlags(flags, &s)
		flags.StringArrayVar(&s.Args, "args", s.Args, "")
		flags.Bool("partial", s.Partial, "")
		flags.Int("wasm-bytes", len(s.Module), "")
		flags.VisitAll(func(f *pflag.Flag) {
			value := f.Value.String()
			unset := slices.Contains([]string{"", "0", "[]", "false"}, value)
			if !unset {
				line += " " + f.Name + "=" + value
				object[f.Name] = value
			}
		})
		lines = append(lines, line)
		objects = append(objects, object)
	}
	return a.print(strings.Join(lines, "\n"), map[string]any{"dispatch": dispatch, "urgency": *job.Urgency, "files": len(job.Files), "lines": len(job.Each), "steps": objects})
}
