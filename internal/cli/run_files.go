package cli

import (
	"errors"
	"os"
	"path"
	"path/filepath"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/disk/filetree"
	"github.com/baton/baton/internal/rules/agent"
)

// addInput adds a file or a directory to an agent's files, under the last element of its path.
// The agent's Notify hears of what is left out.
func addInput(job *baton.Agent, from string) error {
	found, err := readInput(from, job.Notify)
	if err != nil {
		return fault.Invalid.Errorf("cannot send %s along: %w", from, err)
	}
	if job.Files == nil {
		job.Files = map[string][]byte{}
	}
	contents, executable := found.Split()
	for name, data := range contents {
		if _, twice := job.Files[name]; twice {
			return fault.Invalid.Errorf("two files would be %s/%s; rename one, or send their directories", agent.InDir, name)
		}
		job.Files[name] = data
	}
	job.Executable = append(job.Executable, executable...)
	return nil
}

var errNothingToSend = errors.New("it is neither a regular file nor a directory that has one")

func readInput(from string, notify func(string)) (agent.Files, error) {
	absolute, err := filepath.Abs(from)
	if err != nil {
		return nil, err
	}
	base := filepath.Base(absolute)
	info, err := os.Stat(from)
	switch {
	case err != nil:
		return nil, err
	case info.Mode().IsRegular():
		file, err := filetree.ReadFile(from)
		return agent.Files{base: file}, err
	case !info.IsDir():
		return nil, errNothingToSend
	}
	tree, err := filetree.Read(from)
	switch {
	case err != nil:
		return nil, err
	case tree.Missed != nil:
		return nil, tree.Missed
	case len(tree.Files) == 0:
		return nil, errNothingToSend
	}
	if note := tree.LeftOutNote(from); note != "" {
		notify(note)
	}
	found := agent.Files{}
	for name, file := range tree.Files {
		found[path.Join(base, name)] = file
	}
	return found, nil
}

// saveFiles writes an agent's files to a directory.
func saveFiles(result baton.Result, dir string) error {
	files, err := agent.JoinFiles(result.Files, result.Executable)
	if err != nil {
		return err
	}
	return filetree.Write(files, dir)
}
