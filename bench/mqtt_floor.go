//go:build linux

package main

import (
	"bufio"
	"bytes"
	"context"
	"net"
	"os"
	"sync"
	"syscall"
)

// relayCommand makes this program a relay.
const relayCommand = "relay"

// relay is the least that a broker can do for the fleet's work, if it syncs each message before it delivers it.
// It overwrites a file with whatever has gathered, syncs that, and sends it to the one subscriber with a wildcard.
type relay struct {
	file *os.File

	mu         sync.Mutex
	subscriber net.Conn
	gathered   []byte
	syncing    bool
}

func relayBroker(ctx context.Context, s *scope) (*broker, error) {
	addresses, err := freeAddresses(1)
	if err != nil {
		return nil, err
	}
	process, err := s.start(addresses[0], "/proc/self/exe", relayCommand, addresses[0], s.dataDir("relay"))
	if err != nil {
		return nil, err
	}
	return &broker{server: process}, awaitPort(ctx, addresses[0])
}

func serveRelay(address, path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	r := &relay{file: file}
	listener, err := net.Listen("tcp", address)
	for err == nil {
		var conn net.Conn
		if conn, err = listener.Accept(); err == nil {
			go r.serve(&mqttClient{Conn: conn, from: bufio.NewReader(conn)})
		}
	}
	return err
}

// serve returns when the client hangs up.
func (r *relay) serve(c *mqttClient) {
	defer c.Close()
	for {
		header, body, err := c.receive()
		switch {
		case err != nil:
			return
		case header == mqttConnect:
			_, _ = c.Write([]byte{mqttConnack, 2, 0, 0}) // on failure, so does the next read
		case header == mqttSubscribe:
			if bytes.ContainsRune(body[4:], '+') { // after the packet's id and the filter's length
				r.mu.Lock()
				r.subscriber = c
				r.mu.Unlock()
			}
			_, _ = c.Write([]byte{mqttSuback, 3, 0, 1, 0})
		default:
			r.pass(body)
		}
	}
}

// pass delivers a message, unless another goroutine is syncing and will do so next.
func (r *relay) pass(body []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.gathered = mqttPacket(r.gathered, mqttPublish, body)
	for !r.syncing && len(r.gathered) > 0 {
		packets, to := r.gathered, r.subscriber
		r.gathered = nil
		r.syncing = true
		r.mu.Unlock()
		_, err := r.file.WriteAt(packets, 0)
		if err == nil && syscall.Fdatasync(int(r.file.Fd())) == nil {
			_, _ = to.Write(packets) // the work notices what does not arrive
		}
		r.mu.Lock()
		r.syncing = false
	}
}
