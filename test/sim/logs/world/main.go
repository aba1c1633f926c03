// World runs the real packages consensus and replica under seeds. The tests in the directory above build it over
// rewritten sources, and drive it. It cannot run without those.
//
// It reads each Request from standard input, runs its seed, and writes a Result to standard output.
package main

import (
	"encoding/json"
	"errors"
	"io"
	"log"
	"os"

	"github.com/baton/baton/test/sim/logs"
)

func main() {
	requests := json.NewDecoder(os.Stdin)
	results := json.NewEncoder(os.Stdout)
	for {
		var request logs.Request
		err := requests.Decode(&request)
		if errors.Is(err, io.EOF) {
			return
		}
		if err == nil {
			err = results.Encode(run(request))
		}
		if err != nil {
			log.Fatal(err)
		}
	}
}
