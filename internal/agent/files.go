package agent

import (
	"cmp"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/baton/baton/internal/blob"
	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/proto"
)

// The limits of an agent's input files, and of its output files.
const (
	MaxFiles     = 10_000
	MaxFileBytes = blob.MaxSize
)

// Files are contents by relative path, with forward slashes.
type Files map[string][]byte

// TooManyFiles is the error for files that pass the limits.
func TooManyFiles() error {
	return fault.TooLarge.Errorf("an agent carries up to %d files, of %d MiB in all; keep larger data in a worker's --dir", MaxFiles, MaxFileBytes>>20)
}

func checkPath(name string) error {
	if _, err := filepath.Localize(name); err != nil || name == "." {
		return fault.Invalid.Errorf("%.300q cannot be the path of an agent's file; use a relative one in UTF-8, with no ..", name)
	}
	return nil
}

// Pack returns the files as one value, and its name. Both are nil if there are none.
func (f Files) Pack() (*proto.Blob, []byte, error) {
	if len(f) == 0 {
		return nil, nil, nil
	}
	all := new(proto.AgentFiles)
	for _, name := range slices.Sorted(maps.Keys(f)) {
		if err := checkPath(name); err != nil {
			return nil, nil, err
		}
		all.Files = append(all.Files, &proto.AgentFiles_File{Path: name, Data: f[name]})
	}
	if len(f) > MaxFiles || proto.Size(all) > MaxFileBytes {
		return nil, nil, TooManyFiles()
	}
	data, err := proto.Marshal(all)
	return blob.Name(data), data, err
}

// UnpackFiles reverses Pack.
func UnpackFiles(data []byte) (Files, error) {
	all := new(proto.AgentFiles)
	if err := proto.Unmarshal(data, all); err != nil {
		return nil, fault.Damaged.Errorf("the agent's files are damaged: %w", err)
	}
	f := Files{}
	for _, file := range all.Files {
		if err := checkPath(file.Path); err != nil {
			return nil, err
		}
		f[file.Path] = file.Data
	}
	return f, nil
}

// Read adds a file, or each regular file in a directory, under its path in the file system. It follows no link below that.
func (f Files) Read(from fs.FS, name string) error {
	room := int64(MaxFileBytes)
	for _, data := range f {
		room -= int64(len(data))
	}
	return fs.WalkDir(from, name, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		file, err := from.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		f[name], err = io.ReadAll(io.LimitReader(file, room+1))
		if room -= int64(len(f[name])); room < 0 || len(f) > MaxFiles {
			return TooManyFiles()
		}
		return err
	})
}

// Write puts the files in a directory, which it creates. No link leads it outside.
func (f Files) Write(dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil || len(f) == 0 {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, data := range f {
		if err := cmp.Or(root.MkdirAll(path.Dir(name), 0o777), root.WriteFile(name, data, 0o666)); err != nil {
			return err
		}
	}
	return nil
}
