// Command copytree copies /data to /out, and finds each file from an open directory rather than by its whole path.
package main

import (
	"log"
	"os"
)

func main() {
	from, err := os.OpenRoot("/data")
	if err == nil {
		err = os.CopyFS("/out", from.FS())
	}
	if err != nil {
		log.Fatal(err)
	}
}
