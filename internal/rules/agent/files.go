package agent

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/blob"
)

// The limits of an agent's input files, and of its output files.
const (
	MaxFiles     = 10_000
	MaxFileBytes = blob.MaxSize
)

// File is what an agent carries of a file.
type File struct {
	Data       []byte
	Executable bool
}

// Files are by relative path, with forward slashes. A path need not be UTF-8.
type Files map[string]File

// JoinFiles returns the files that have these contents, of which some are executable.
func JoinFiles(contents map[string][]byte, executable []string) (Files, error) {
	f := Files{}
	for name, data := range contents {
		f[name] = File{Data: data}
	}
	for _, name := range executable {
		data, found := contents[name]
		if !found {
			return nil, fault.Invalid.Errorf("%.300q is to be executable, but is not among the agent's files", name)
		}
		f[name] = File{Data: data, Executable: true}
	}
	return f, nil
}

// Split reverses JoinFiles.
func (f Files) Split() (contents map[string][]byte, executable []string) {
	contents = map[string][]byte{}
	for name, file := range f {
		contents[name] = file.Data
		if file.Executable {
			executable = append(executable, name)
		}
	}
	slices.Sort(executable)
	return contents, executable
}

// TooManyFiles is the error for files that pass the limits.
func TooManyFiles() error {
	return fault.TooLarge.Errorf("an agent carries up to %d files, of %d MiB in all; keep larger data in a worker's --dir", MaxFiles, MaxFileBytes>>20)
}

func checkPath(name string) error {
	if !fs.ValidPath(strings.ToValidUTF8(name, "_")) || name == "." || strings.Contains(name, "\x00") {
		return fault.Invalid.Errorf("%.300q cannot be the path of an agent's file; use a relative one, with no ..", name)
	}
	return nil
}

// WithTextPaths returns the same files for a place that takes only UTF-8, such as JSON. See textPaths.
func WithTextPaths[F any](files map[string]F) map[string]F {
	renamed := make(map[string]F, len(files))
	for name, text := range textPaths(files) {
		renamed[text] = files[name]
	}
	return renamed
}

// textPaths gives each path one of its own in UTF-8: itself, or else with each stray byte written as in %E9.
func textPaths[F any](files map[string]F) map[string]string {
	texts := map[string]string{}
	taken := map[string]bool{}
	for name := range files {
		taken[name] = true
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		text := name
		if !utf8.ValidString(name) {
			text = EscapeStrayBytes(name)
			for taken[text] {
				text += "_"
			}
		}
		texts[name] = text
		taken[text] = true
	}
	return texts
}

// EscapeStrayBytes returns name in UTF-8, with each byte that is no part of a character written as in %E9.
func EscapeStrayBytes(name string) string {
	var text strings.Builder
	for name != "" {
		r, size := utf8.DecodeRuneInString(name)
		if r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&text, "%%%02X", name[0])
		} else {
			text.WriteRune(r)
		}
		name = name[size:]
	}
	return text.String()
}

// Pack returns the files as one value, and its name. Both are nil if there are none.
func (f Files) Pack() (*proto.Blob, []byte, error) {
	if len(f) == 0 {
		return nil, nil, nil
	}
	all := new(proto.AgentFiles)
	texts := textPaths(f)
	for _, name := range slices.Sorted(maps.Keys(f)) {
		if err := checkPath(name); err != nil {
			return nil, nil, err
		}
		file := &proto.AgentFiles_File{Path: texts[name], Data: f[name].Data, Executable: f[name].Executable}
		if file.Path != name {
			file.RawPath = []byte(name)
		}
		all.Files = append(all.Files, file)
	}
	if len(f) > MaxFiles || proto.Size(all) > MaxFileBytes {
		return nil, nil, TooManyFiles()
	}
	data, err := proto.Marshal(all)
	return blob.Name(data), data, err
}

// PackedSize returns how much of MaxFileBytes a file takes, since its path counts too.
func PackedSize(name string, f File) int {
	file := &proto.AgentFiles_File{Path: EscapeStrayBytes(name), Data: f.Data, Executable: f.Executable}
	if file.Path != name {
		file.RawPath = []byte(name)
	}
	return proto.Size(&proto.AgentFiles{Files: []*proto.AgentFiles_File{file}})
}

// UnpackFiles reverses Pack.
func UnpackFiles(data []byte) (Files, error) {
	all := new(proto.AgentFiles)
	if err := proto.Unmarshal(data, all); err != nil {
		return nil, fault.Damaged.Errorf("the agent's files are damaged: %w", err)
	}
	f := Files{}
	for _, file := range all.Files {
		name := file.Path
		if len(file.RawPath) > 0 {
			name = string(file.RawPath)
		}
		if err := checkPath(name); err != nil {
			return nil, err
		}
		f[name] = File{Data: file.Data, Executable: file.Executable}
	}
	return f, nil
}
