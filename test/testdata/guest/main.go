// Command guest is the agent that tests run. Its first argument says what it does.
package main

import (
	"crypto/rand"
	"io"
	"os"
	"strconv"
	"strings"
	"time"
)

func main() {
	switch args := os.Args[2:]; os.Args[1] {
	case "cat": // and exit with the code in the next argument
		println("copying")
		io.Copy(os.Stdout, os.Stdin)
		code, _ := strconv.Atoi(args[0])
		os.Exit(code)
	case "world":
		_, err := os.ReadDir("/")
		say(strings.Join(os.Args, "|"), strings.Join(os.Environ(), "|"), strconv.FormatBool(err == nil), rand.Text())
	case "span":
		start := now()
		time.Sleep(100 * time.Millisecond)
		say(start, now())
	case "sleep":
		time.Sleep(time.Hour)
	case "try": // each argument, which is an operation and a path
		var outcomes []string
		for _, arg := range args {
			operation, path, _ := strings.Cut(arg, " ")
			outcome, err := try(operation, path)
			if err != nil {
				outcome = "refused"
			}
			outcomes = append(outcomes, outcome)
		}
		say(outcomes...)
	}
}

func try(operation, path string) (string, error) {
	switch operation {
	case "read":
		data, err := os.ReadFile(path)
		return string(data), err
	case "list":
		entries, err := os.ReadDir(path)
		return strconv.Itoa(len(entries)), err
	case "write":
		return "ok", os.WriteFile(path, []byte("written"), 0o600)
	case "append", "empty", "create":
		f, err := os.OpenFile(path, map[string]int{"append": os.O_WRONLY | os.O_APPEND, "empty": os.O_TRUNC, "create": os.O_CREATE}[operation], 0o600)
		if err == nil && operation == "append" {
			_, err = f.WriteString("+")
		}
		return "ok", err
	case "truncate":
		f, err := os.Open(path)
		if err == nil {
			err = f.Truncate(0)
		}
		return "ok", err
	case "touch":
		return "ok", os.Chtimes(path, time.Unix(1, 0), time.Unix(1, 0))
	case "mkdir":
		return "ok", os.Mkdir(path, 0o700)
	case "remove":
		return "ok", os.Remove(path)
	case "rename":
		return "ok", os.Rename(path, path+"2")
	case "link":
		return "ok", os.Symlink("..", path)
	}
	panic(operation)
}

func now() string { return strconv.FormatInt(time.Now().UnixNano(), 10) }

func say(lines ...string) { os.Stdout.WriteString(strings.Join(lines, "\n")) }
