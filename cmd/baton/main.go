// Command baton is Baton's servers and its command line.
package main

import (
	"os"

	"github.com/baton/baton/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
