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
	switch os.Args[1] {
	case "cat": // and exit with the code in the next argument
		println("copying")
		io.Copy(os.Stdout, os.Stdin)
		code, _ := strconv.Atoi(os.Args[2])
		os.Exit(code)
	case "world":
		_, err := os.ReadDir("/")
		say(strings.Join(os.Args, "|"), strings.Join(os.Environ(), "|"), strconv.FormatBool(err == nil), rand.Text())
	case "span":
		start := now()
		time.Sleep(100 * time.Millisecond)
		say(start, now())
	}
}

func now() string { return strconv.FormatInt(time.Now().UnixNano(), 10) }

func say(lines ...string) { os.Stdout.WriteString(strings.Join(lines, "\n")) }
