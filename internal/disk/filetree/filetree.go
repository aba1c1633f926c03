// Package filetree reads an agent's files from a directory, and writes them into one. It never follows a link out of it.
package filetree

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/rules/agent"
)

// maxDepth bounds the work of reading a tree, since each path is resolved from its top.
const maxDepth = 256

// Tree is what was found in a directory.
type Tree struct {
	// Files are the regular files. A link to one of them is read as a copy of it.
	Files agent.Files
	// LeftOut names all else but directories: other links, pipes, sockets and devices.
	LeftOut []string
	// Missed is set if there were more files. It is the first error of one that could not be read, or that passed a limit.
	Missed error

	root  *os.Root
	found []entry
}

// entry is a file that has yet to be read.
type entry struct {
	name string
	size int64
}

// Read reads as much of a directory as an agent can carry. No link leads it outside.
func Read(dir string) (*Tree, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	t := &Tree{Files: agent.Files{}, root: root}
	if err := t.addDir("."); err != nil {
		return nil, err
	}
	t.readFound()
	slices.Sort(t.LeftOut)
	return t, nil
}

// addDir does its own walking, since package io/fs refuses a name that is not UTF-8.
func (t *Tree) addDir(name string) error {
	if strings.Count(name, "/") >= maxDepth {
		return fault.TooLarge.Errorf("an agent carries directories up to %d deep, and %.100q goes deeper; put it in an archive", maxDepth, name)
	}
	dir, err := t.root.Open(name)
	if err != nil {
		return err
	}
	children, err := dir.Readdirnames(0)
	if err = errors.Join(err, dir.Close()); err != nil {
		return err
	}
	for _, child := range children {
		if len(t.found) > agent.MaxFiles { // one too many says enough, and there may be millions
			break
		}
		err := t.add(path.Join(name, child))
		t.Missed = cmp.Or(t.Missed, err)
	}
	return nil
}

func (t *Tree) add(name string) error {
	info, err := t.root.Lstat(name)
	if err != nil {
		return err
	}
	if info.IsDir() {
		return t.addDir(name)
	}
	if !info.Mode().IsRegular() {
		info = t.fileBehind(name)
	}
	if info == nil {
		t.LeftOut = append(t.LeftOut, name)
		return nil
	}
	t.found = append(t.found, entry{name, info.Size()})
	return nil
}

// fileBehind returns the regular file within the tree to which a link leads, or nil.
func (t *Tree) fileBehind(link string) os.FileInfo {
	info, err := t.root.Stat(link)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	return info
}

// readFound reads files until they reach a limit. The smallest go first, so that a large one costs no others.
func (t *Tree) readFound() {
	slices.SortFunc(t.found, func(a, b entry) int { return cmp.Or(cmp.Compare(a.size, b.size), cmp.Compare(a.name, b.name)) })
	room := agent.MaxFileBytes
	for i, e := range t.found {
		file, err := readFile(t.root.Open, e.name, room)
		size := agent.PackedSize(e.name, file)
		switch {
		case errors.Is(err, fault.TooLarge) || size > room || i == agent.MaxFiles:
			t.Missed = cmp.Or(t.Missed, t.overflow(i))
			return
		case err != nil:
			t.Missed = cmp.Or(t.Missed, err)
		default:
			t.Files[e.name] = file
			room -= size
		}
	}
}

// overflow is the error for a tree of which only so many files fit.
func (t *Tree) overflow(fit int) error {
	what := fmt.Sprintf("%.300q", t.found[len(t.found)-1].name)
	if more := len(t.found) - fit - 1; len(t.found) > agent.MaxFiles {
		what += " and any further files"
	} else if more > 0 {
		what += fmt.Sprintf(" and %d more", more)
	}
	return fault.TooLarge.Errorf("there is no room for %s: %w", what, agent.TooManyFiles())
}

// LeftOutNote says in a sentence what was left out of a directory that users know by this name. It is empty if nothing was.
func (t *Tree) LeftOutNote(dir string) string {
	if len(t.LeftOut) == 0 {
		return ""
	}
	what := fmt.Sprintf("%.300q", t.LeftOut[0])
	if len(t.LeftOut) > 1 {
		what += fmt.Sprintf(" and %d more", len(t.LeftOut)-1)
	}
	return fmt.Sprintf("left out %s in %s; an agent carries only regular files, and relative links to those", what, dir)
}

// ReadFile reads one regular file.
func ReadFile(name string) (agent.File, error) { return readFile(os.Open, name, agent.MaxFileBytes) }

func readFile(open func(string) (*os.File, error), name string, room int) (agent.File, error) {
	file, err := open(name)
	if err != nil {
		return agent.File{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return agent.File{}, err
	}
	data, err := io.ReadAll(io.LimitReader(file, int64(room)+1))
	if len(data) > room {
		return agent.File{}, agent.TooManyFiles()
	}
	return agent.File{Data: data, Executable: info.Mode()&0o111 != 0}, err
}

// Write puts the files in a directory, which it creates. No link leads it outside.
// If one cannot be written the others still are, and the error is the first.
func Write(f agent.Files, dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil || len(f) == 0 {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" { // their names are Unicode
		f = agent.WithTextPaths(f)
	}
	for _, name := range slices.Sorted(maps.Keys(f)) {
		err = cmp.Or(err, write(root, name, f[name]))
	}
	return err
}

func write(root *os.Root, name string, f agent.File) error {
	if _, err := filepath.Localize(strings.ToValidUTF8(name, "_")); err != nil {
		return fault.Invalid.Errorf("%.300q cannot be a file's path on this system", name)
	}
	if err := root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	if err := root.WriteFile(name, f.Data, 0o666); err != nil || !f.Executable {
		return err
	}
	info, err := root.Stat(name)
	if err != nil || info.Mode()&0o100 != 0 {
		return err
	}
	// Whoever may read it may run it. That respects the umask, and the mode of a file that was there already.
	readers := info.Mode().Perm() & 0o444
	return root.Chmod(name, info.Mode().Perm()|readers>>2)
}
