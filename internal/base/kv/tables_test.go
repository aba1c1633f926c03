package kv

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"
)

// Two tables of one name would compile, and then read and delete each other's records.
func TestNoTwoTablesShareAName(t *testing.T) {
	source, owners := os.DirFS("../.."), map[string]string{}
	table := regexp.MustCompile(`kv\.Table\("([^"]+)"\)`)
	err := fs.WalkDir(source, ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		text, err := fs.ReadFile(source, path)
		for _, found := range table.FindAllStringSubmatch(string(text), -1) {
			if other := owners[found[1]]; other != "" {
				t.Errorf("%s and %s both have the table %s", other, path, found[1])
			}
			owners[found[1]] = path
		}
		return err
	})
	if err != nil || len(owners) == 0 {
		t.Errorf("found %d tables: %v", len(owners), err)
	}
}
