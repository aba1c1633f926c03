// Command wordcount counts the lines, words and bytes of its input. It knows nothing of Baton, and runs as an agent:
//
//	GOOS=wasip1 GOARCH=wasm go build -o wordcount.wasm ./examples/wordcount
//	baton run wordcount.wasm < README.md
package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
)

func main() {
	text, err := io.ReadAll(os.Stdin)
	if err != nil {
		fmt.Fprintln(os.Stderr, "wordcount:", err)
		os.Exit(1)
	}
	words := 0
	for range bytes.FieldsSeq(text) {
		words++
	}
	fmt.Printf("%d lines, %d words, %d bytes\n", bytes.Count(text, []byte("\n")), words, len(text))
}
