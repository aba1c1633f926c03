//go:build !linux

package main

import "log"

func main() {
	log.Fatal("the fault runner needs Linux, where each process can have a loopback address of its own")
}
