package test

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/moby/patternmatcher"
	"github.com/moby/patternmatcher/ignorefile"
)

// dockerContext returns the files that Docker gives the builder, chosen by Docker's own matcher.
func dockerContext(t *testing.T) (files []string) {
	ignore, err := os.Open("../.dockerignore")
	auctionOK(t, err)
	defer ignore.Close()
	patterns, err := ignorefile.ReadAll(ignore)
	auctionOK(t, err)
	matcher, err := patternmatcher.New(patterns)
	auctionOK(t, err)
	auctionOK(t, fs.WalkDir(os.DirFS(".."), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		ignored, err := matcher.MatchesOrParentMatches(name)
		if !ignored {
			files = append(files, name)
		}
		return err
	}))
	return files
}

func TestTheImageBuildsFromWhatDockerIsGiven(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds the program once more")
	}
	t.Parallel()
	dir := t.TempDir()
	for _, name := range dockerContext(t) {
		if path.Ext(name) == ".creds" {
			t.Errorf("the builder is given %s", name)
		}
		data, err := os.ReadFile(filepath.Join("..", name))
		auctionOK(t, err)
		to := filepath.Join(dir, name)
		auctionOK(t, os.MkdirAll(filepath.Dir(to), 0o700), os.WriteFile(to, data, 0o600))
	}
	if version := offline(t, dir, nil, "go", "run", "./cmd/baton", "version"); !strings.HasPrefix(version, "baton devel") {
		t.Errorf("the program printed %q", version)
	}
}
