package sandbox

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/run/sandbox/wasi"
)

const (
	entry = "_start"
	// A child keeps its latest program, and earlier ones within these bounds.
	keptPrograms = 16
	keptBytes    = 16 << 20
)

// program is a compiled module. Each has a runtime of its own, so that its compiled code is kept, and removed, beside it.
type program struct {
	dir      string
	size     int
	cache    wazero.CompilationCache
	runtime  wazero.Runtime
	host     *wasi.Host
	compiled wazero.CompiledModule
}

// programs are a child's compiled modules, the latest used first.
type programs []*program

// load returns the program in a directory, compiled, and drops the others that are past the bounds.
func (ps *programs) load(dir string) (found *program, err error) {
	var (
		others programs
		size   int
	)
	for _, p := range *ps {
		switch {
		case p.dir == dir:
			found = p
		case len(others) < keptPrograms && size+p.size <= keptBytes:
			others = append(others, p)
			size += p.size
		default: // it would count against this guest's memory
			p.close()
		}
	}
	*ps = others // even if open fails, those that were closed must be forgotten
	if found == nil {
		found, err = open(dir)
		if err != nil {
			return nil, err
		}
	}
	*ps = slices.Insert(others, 0, found)
	return found, nil
}

func open(dir string) (*program, error) {
	module, err := os.ReadFile(filepath.Join(dir, moduleFile))
	if err != nil {
		return nil, fault.CannotRun.Errorf("the worker cannot read its copy of the module: %w", err)
	}
	if err := agent.CheckModule(module); err != nil {
		return nil, err
	}
	defer debug.FreeOSMemory() // compiling leaves many times the module's size behind
	p, err := compile(dir, module)
	if err != nil { // the saved code may be what is damaged
		removeErr := os.RemoveAll(filepath.Join(dir, compiledDir))
		if removeErr == nil {
			p, err = compile(dir, module)
		}
	}
	if err != nil {
		return nil, err
	}
	if err := p.check(); err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

func compile(dir string, module []byte) (*program, error) {
	cache, err := wazero.NewCompilationCacheWithDir(filepath.Join(dir, compiledDir))
	if err != nil {
		return nil, fault.CannotRun.Errorf("the worker cannot keep compiled code: %w", err)
	}
	ctx := experimental.WithCompilationWorkers(context.Background(), min(runtime.GOMAXPROCS(0), 4))
	p := &program{dir: dir, size: len(module), cache: cache}
	p.runtime = wazero.NewRuntimeWithConfig(ctx, wazero.NewRuntimeConfig().WithCompilationCache(cache))
	p.host, err = wasi.Instantiate(ctx, p.runtime)
	if err == nil {
		p.compiled, err = p.runtime.CompileModule(ctx, module)
	}
	if err != nil {
		p.close()
		return nil, fault.CannotRun.Errorf("the module is truncated or invalid (%.500s); build or copy it again", err)
	}
	return p, nil
}

// check returns an error unless the module is a command that needs nothing but WASI.
func (p *program) check() error {
	provided := p.runtime.Module(wasi.ModuleName).ExportedFunctionDefinitions()
	for _, f := range p.compiled.ImportedFunctions() {
		if module, name, _ := f.Import(); module != wasi.ModuleName || provided[name] == nil {
			return fault.CannotRun.Errorf("the module has the unknown import %.200q; a worker provides only WASI preview 1, so build it for that", module+"."+name)
		}
	}
	if start := p.compiled.ExportedFunctions()[entry]; start == nil || len(start.ParamTypes()) > 0 {
		return fault.CannotRun.Errorf("the module exports no %s function; build it as a WASI command, not as a library", entry)
	}
	return nil
}

func (p *program) close() {
	ctx := context.Background()
	_ = errors.Join(p.runtime.Close(ctx), p.cache.Close(ctx)) // they only release memory
}
