// Command logsearch is both halves of an agent that counts matching lines where the logs lie. See search.toml.
package main

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strconv"

	"github.com/baton/baton/guest"
)

func main() {
	log.SetFlags(0)
	do := search
	if len(os.Args) > 1 && os.Args[1] == "merge" {
		do = merge
	}
	if err := do(); err != nil {
		log.Fatal(err)
	}
}

// search prints how many lines under /logs match the regular expression in PATTERN.
func search() error {
	pattern, err := regexp.Compile(os.Getenv("PATTERN"))
	if err != nil {
		return err
	}
	count := 0
	err = filepath.WalkDir("/logs", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		lines := bufio.NewScanner(file)
		for lines.Buffer(nil, 64<<20); lines.Scan(); {
			if pattern.Match(lines.Bytes()) {
				count++
			}
		}
		return lines.Err()
	})
	fmt.Print(count)
	return err
}

// merge prints each site's count and their sum, and fails if a site gave none.
func merge() error {
	results, err := guest.Results(os.Stdin)
	total := 0
	for _, r := range results {
		if count, bad := strconv.Atoi(r.Text); r.Done() && bad == nil {
			total += count
			fmt.Printf("%s\t%d\n", r.Site, count)
		} else {
			err = errors.Join(err, fmt.Errorf("the total leaves out %s: %s", r.Site, r.Error))
		}
	}
	fmt.Printf("total\t%d\n", total)
	return err
}
