package cli

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/rules/catalogue"
)

// pictureName matches the usual names of a lot's pictures: 27A.jpg, or 27A_1.jpg and so on.
var pictureName = regexp.MustCompile(`(?i)^(.+?)(?:_\d+)?\.(?:jpe?g|png|gif|webp)$`)

// foldName makes a file's name the same however a Mac or Windows has spelled it.
func foldName(name string) string { return strings.ToLower(norm.NFC.String(name)) }

// findPictures returns the files for each row: those that it names, or else those that are named after its lot.
// Only the last part of a name counts, so a catalogue can reach nothing outside dir.
func (a *app) findPictures(rows []catalogue.Lot, sheet, dir string) ([][]string, error) {
	files := make([][]string, len(rows))
	if dir == "" {
		if slices.ContainsFunc(rows, func(row catalogue.Lot) bool { return len(row.Images) > 0 }) {
			a.notify("%s names pictures, which are left out; to have them, give --images DIR", sheet)
		}
		return files, nil
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, fault.Invalid.Errorf("cannot read the pictures: %w", err)
	}
	slices.SortStableFunc(entries, func(a, b os.DirEntry) int { return cmp.Compare(len(a.Name()), len(b.Name())) }) // _2 before _10
	exact := map[string]string{}                                                                                    // paths by their files' names
	folded := map[string]string{}                                                                                   // the same, by foldName
	byLot := map[string][]string{}                                                                                  // paths by the lot that they are named after
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		exact[entry.Name()] = path
		folded[foldName(entry.Name())] = path
		if match := pictureName.FindStringSubmatch(foldName(entry.Name())); match != nil {
			byLot[match[1]] = append(byLot[match[1]], path)
		}
	}
	for i, row := range rows {
		if len(row.Images) == 0 {
			files[i] = byLot[foldName(row.ID)]
		}
		for _, name := range row.Images {
			name = name[strings.LastIndexAny(name, `/\`)+1:]
			path := cmp.Or(exact[name], folded[foldName(name)])
			if path == "" {
				return nil, fault.Invalid.Errorf("%s: row %d names the picture %q, which is not in %s; put it there, or clear the cell", sheet, row.Row, name, dir)
			}
			files[i] = append(files[i], path)
		}
	}
	if unused := leftOver(entries, files); len(unused) > 0 {
		a.notify("these pictures in %s belong to no lot, and are left out: %s", dir, harmless(strings.Join(unused, ", ")))
	}
	return files, nil
}

// anyPicture matches the pictures that a camera or an editor makes, even those that a lot cannot have.
var anyPicture = regexp.MustCompile(`(?i)^[^.].*\.(?:jpe?g|png|gif|webp|heic|heif|avif|tiff?|bmp)$`)

// leftOver returns the names of a directory's pictures that are not among any lot's files.
func leftOver(entries []os.DirEntry, files [][]string) (unused []string) {
	used := map[string]bool{}
	for _, path := range slices.Concat(files...) {
		used[filepath.Base(path)] = true
	}
	for _, entry := range entries {
		if anyPicture.MatchString(entry.Name()) && !used[entry.Name()] {
			unused = append(unused, entry.Name())
		}
	}
	return unused
}

// uploads remembers the pictures that have been sent, by path.
type uploads map[string]baton.Picture

func (sent uploads) pictures(ctx context.Context, auction *baton.Auction, paths []string) (pictures []baton.Picture, err error) {
	for _, path := range paths {
		if _, done := sent[path]; !done {
			image, err := os.ReadFile(path)
			if err != nil {
				return nil, fault.Invalid.Errorf("cannot read the picture: %w", err)
			}
			if sent[path], err = auction.Upload(ctx, image); err != nil {
				return nil, fault.CodeOf(err).Errorf("%s: %w", path, err)
			}
		}
		pictures = append(pictures, sent[path])
	}
	return pictures, nil
}
