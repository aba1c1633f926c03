// Package manual checks that the manual's links, and the source's mentions of its pages, lead somewhere.
// It only reads files, and imports nothing of Baton's, so it runs in a moment.
package manual

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

var (
	codeBlock = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	codeSpan  = regexp.MustCompile("`[^`\n]*`")
	heading   = regexp.MustCompile(`(?m)^#+ (.+)$`)
	link      = regexp.MustCompile(`(?:\]\(|src=")([^)"\s]+)`)
	// notInAnchor matches what GitHub drops from a heading to make its anchor.
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
	// mention matches a file of the manual by its path from the root, or from a test's directory, but not within a URL.
	mention = regexp.MustCompile(`(?:^|[^\w/.-])(?:\.\./)*(docs/[\w/-]+\.\w+(?:#[\w-]+)?)`)
)

// notOurs are the directories that hold no source of this repository.
var notOurs = []string{".git", ".ci/tools", "node_modules", "dist", "test/testdata"}

// sourceKinds are the extensions of the files that may mention a page.
var sourceKinds = []string{".go", ".proto", ".js", ".html", ".py", ".sh", ".md", ".yml", ".yaml", ".toml", ".service", ".txt", ".txtar"}

func TestEveryLinkAndMentionResolves(t *testing.T) {
	checked, broken := check(t, os.DirFS("../.."))
	if checked == 0 {
		t.Error("no link was found")
	}
	for _, problem := range broken {
		t.Error(problem)
	}
}

func TestBrokenLinksAreFound(t *testing.T) {
	const page = "docs" + "/page.md" // in two parts, so that this file mentions no page that is missing
	tree := fstest.MapFS{
		page: {Data: []byte("# The `baton`'s way\n```sh\n# a comment\n```\n" +
			"[good](#the-batons-way) [bad](#a-comment) [outside](https://example.org/x) `f[i](x)` <img src=\"gone.png\">")},
		"README.md":     {Data: []byte("[good](" + page + ") [bad](gone.md)")},
		"main.go":       {Data: []byte("// See " + page + "#the-batons-way.\n// See " + page + "#gone.")},
		"scripts/build": {Data: []byte("# See ../" + page + "x.")},
	}
	_, broken := check(t, tree)
	want := []string{
		"README.md: there is no gone.md",
		page + ": " + page + " has no heading for #a-comment",
		page + ": there is no " + path.Dir(page) + "/gone.png",
		"main.go: " + page + " has no heading for #gone",
		"scripts/build: there is no " + page + "x",
	}
	if !slices.Equal(broken, want) {
		t.Errorf("found %q\nwant  %q", broken, want)
	}
}

// check follows every link and mention in a tree. It returns their number, and a line for each that is broken.
func check(t *testing.T, tree fs.FS) (checked int, broken []string) {
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && slices.Contains(notOurs, name) {
			return fs.SkipDir
		}
		if !entry.Type().IsRegular() || !isSource(name) {
			return nil
		}
		text, err := fs.ReadFile(tree, name)
		if err != nil {
			return err
		}
		for _, target := range targets(name, string(text)) {
			checked++
			if problem := resolve(tree, target); problem != nil {
				broken = append(broken, fmt.Sprintf("%s: %v", name, problem))
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return checked, broken
}

func isSource(name string) bool {
	isScript := path.Dir(name) == "scripts" || path.Dir(name) == ".ci"
	return isScript || name == "Dockerfile" || slices.Contains(sourceKinds, path.Ext(name))
}

// targets returns what a file refers to, as paths from the root with any anchor.
func targets(name, text string) (found []string) {
	if strings.Contains(text, "docs/") { // most files have no mention, and the search for one is slow
		for _, match := range mention.FindAllStringSubmatch(text, -1) {
			found = append(found, match[1])
		}
	}
	if path.Ext(name) != ".md" {
		return found
	}
	prose := codeBlock.ReplaceAllString(text, "")
	prose = codeSpan.ReplaceAllString(prose, "")
	for _, match := range link.FindAllStringSubmatch(prose, -1) {
		target := match[1]
		switch {
		case strings.Contains(target, "://"):
			// Other sites are not ours to keep.
		case strings.HasPrefix(target, "#"):
			found = append(found, name+target)
		default:
			found = append(found, path.Join(path.Dir(name), target))
		}
	}
	return found
}

// resolve returns an error unless the target's file exists, and has a heading for its anchor.
func resolve(tree fs.FS, target string) error {
	name, anchor, hasAnchor := strings.Cut(target, "#")
	if _, err := fs.Stat(tree, name); err != nil {
		return fmt.Errorf("there is no %s", name)
	}
	if !hasAnchor {
		return nil
	}
	text, err := fs.ReadFile(tree, name)
	if err != nil {
		return err
	}
	prose := codeBlock.ReplaceAllString(string(text), "")
	for _, match := range heading.FindAllStringSubmatch(prose, -1) {
		if anchorOf(match[1]) == anchor {
			return nil
		}
	}
	return fmt.Errorf("%s has no heading for #%s", name, anchor)
}

func anchorOf(title string) string {
	words := notInAnchor.ReplaceAllString(strings.ToLower(title), "")
	return strings.ReplaceAll(words, " ", "-")
}
